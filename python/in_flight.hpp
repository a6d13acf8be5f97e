// A framework that names no stream may reuse an array's memory as soon as the array is dropped, so
// its arrays are held while a kernel uses them. Everything here needs the GIL.
#pragma once

#include <vector>

#include "kgen/handles.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// Holds objects until an event on `stream` is done, and for about a millisecond more.
void hold_until(const Event& done, void* stream, std::vector<nb::object> objects);

void release_finished();

/// For a forked child, which can neither ask about its parent's events nor free GPU memory.
void forget_in_flight();

}  // namespace kgen::python
