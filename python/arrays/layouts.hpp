// The C++ half of kgen/_layouts.py: arrays that describe their memory in Python's own numbers.
#pragma once

#include <optional>

#include "kgen/operand.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// Takes "cpu", "cuda", "cuda:1", or what prints as one of them.
Device device_from(nb::handle device);

/// A `kgen.ArraySpec` as a view with a null pointer, and back.
View view_of_spec(nb::handle spec);
nb::object spec_of(const View& view);

/// Reads `__cuda_array_interface__`, and sets `stream` if that names one. An empty array has no
/// memory to tell its GPU by, and is taken to be on `device` if that is one.
View view_of_interface(nb::handle array, std::optional<Device> device,
                       std::optional<void*>& stream);

}  // namespace kgen::python
