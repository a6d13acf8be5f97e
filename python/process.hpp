// The engine and contexts that the module shares. They are made at first need and never destroyed,
// since CUDA may not be called at exit. The GIL guards them.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "kgen/context.hpp"

namespace kgen::python {

template <class Work>
auto without_gil(const Work& work) {
  const nanobind::gil_scoped_release released;
  return work();
}

const Engine& process_engine();

/// On a GPU, the primary context and the legacy stream.
const Context& process_context(Device device);

/// Holds objects until the event is done.
void keep_until(const Event& done, std::vector<nanobind::object> objects);

/// Waits for every device that has been used.
void synchronize_all();

}  // namespace kgen::python
