#pragma once

#include <span>

#include "python/calls/function.hpp"

namespace kgen::python {

/// The Python arguments of one call, with each operand in its place. It borrows them.
struct Arguments {
  /// Takes a tuple, and a dict or null. A keyword is an option, or else the name of an operand.
  static Arguments parse(const Function& function, nb::handle positional, nb::handle keywords);

  /// Takes None, an array, or a sequence of them.
  void set_out(nb::handle given);

  /// The arrays of `out`.
  std::span<PyObject* const> outputs() const noexcept {
    if (PyTuple_Check(out.ptr())) return items_of(out);
    return {&only_output, out.is_none() ? 0U : 1U};
  }

  std::span<PyObject* const> inputs;
  nb::object out = nb::none();  ///< None, a tuple, or the one array.
  PyObject* only_output = nullptr;
  nb::handle out_dtype = nb::none();
  nb::handle axis = Py_Ellipsis;
  nb::handle keepdims = nb::none();
  nb::handle order = nb::none();
  nb::object named_inputs{};  ///< The list that `inputs` points into, if any had a keyword.
};

}  // namespace kgen::python
