#include "python/call.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "codegen/types/dtype.hpp"
#include "kgen/result.hpp"
#include "support/fail.hpp"

namespace kgen::python {
namespace {

[[noreturn]] void fail_type(const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("expected {}, not {}", wanted, nb::inst_name(value).c_str()).c_str());
}

/// Python's own numbers, and not subclasses such as `numpy.float64`, which have a dtype.
bool is_python_number(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

/// Signed and unsigned integers are one kind.
codegen::DtypeKind number_kind(Dtype dtype) {
  const codegen::DtypeKind kind = codegen::info(dtype).kind;
  return kind == codegen::DtypeKind::Unsigned ? codegen::DtypeKind::Signed : kind;
}

}  // namespace

std::optional<Scalar> number_from(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyComplex_Check(object)) {
    return std::complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  if (!PyLong_Check(object)) return std::nullopt;
  if (std::int64_t number = 0; nb::try_cast(value, number)) return number;
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
  throw std::overflow_error("the integer does not fit 64 bits");
}

Call::Call(const Function& function, Queue& queue, std::span<PyObject* const> arguments,
           nb::handle out, nb::handle out_dtype)
    : function_(&function), queue_(&queue) {
  if (!out.is_none() && !out_dtype.is_none()) fail("give out= or out_dtype=, but not both");
  import_arrays(arguments, out);
  convert_scalars();
  if (out.is_none()) allocate_outputs(out_dtype);
  if (outputs_.empty()) fail("{}: a call needs at least one output", function.label);
}

void Call::import_arrays(std::span<PyObject* const> arguments, nb::handle out) {
  const bool many = is_sequence(out);
  out_ = many ? nb::tuple(out) : nb::borrow(out);
  const std::size_t count = many ? nb::len(out_) : out.is_none() ? 0 : 1;
  if (arguments.size() + count > kMaxOperands) {
    fail("{} operands are past the limit of {}", arguments.size() + count, kMaxOperands);
  }
  slots_.reserve(arguments.size() + count);
  for (std::size_t i = 0; i < count; ++i) {
    const nb::handle array = many ? PyTuple_GET_ITEM(out_.ptr(), i) : out;
    slots_.push_back({array, Producer::of(array)});
    if (slots_.back().producer == nullptr) fail_type("an array with __dlpack__ as out", array);
  }
  for (const nb::handle argument : arguments) {
    const bool weak = is_python_number(argument);
    slots_.push_back({argument, weak ? nullptr : Producer::of(argument), weak});
  }

  // The arrays that can name a stream go first, since the others must be told which it is.
  inputs_.assign(arguments.size(), Input(false));
  outputs_.assign(count, View(nullptr, Dtype::Bool, {}, Device::host()));
  for (const bool with_streams : {true, false}) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      if (slot.producer == nullptr || slot.producer->has_streams() != with_streams) continue;
      if (i < count) {
        outputs_[i] = queue_->import(slot.object, *slot.producer);
      } else {
        inputs_[i - count] = queue_->import(slot.object, *slot.producer);
      }
    }
  }
  slots_.erase(slots_.begin(), slots_.begin() + static_cast<std::ptrdiff_t>(count));
}

void Call::convert_scalars() {
  bool beside_double = false;
  bool beside_u64 = false;
  const auto note = [&](const View& view) {
    beside_double |= view.dtype() == Dtype::F64 || view.dtype() == Dtype::C128;
  };
  std::for_each(outputs_.begin(), outputs_.end(), note);
  for (const Input& input : inputs_) {
    if (input.view() != nullptr) note(*input.view());
    beside_u64 |= input.dtype() == Dtype::U64;
  }

  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const nb::handle object = slots_[i].object;
    if (slots_[i].weak) {
      Scalar value = *number_from(object);
      if (value.dtype() == Dtype::F64 && !beside_double) {
        value = static_cast<float>(PyFloat_AsDouble(object.ptr()));
      } else if (value.dtype() == Dtype::C128 && !beside_double) {
        value = value.cast(Dtype::C64);
      } else if (value.dtype() == Dtype::I64 && beside_u64 && function_->is_builtin) {
        // Built-ins do not mix u64 with signed integers, and say so if this one is negative.
        if (std::uint64_t number = 0; nb::try_cast(object, number)) value = number;
      }
      inputs_[i] = value;
    } else if (slots_[i].producer == nullptr) {
      const nb::object typed =
          nb::isinstance<Scalar>(object) ? nb::borrow(object) : call_helper("as_scalar", object);
      if (typed.is_none()) fail_type("an array with __dlpack__, or a number", object);
      inputs_[i] = nb::cast<const Scalar&>(typed);
    }
  }
}

/// The inputs, with each Python number in the dtype of the arrays of its own kind, if there are
/// any.
std::vector<Input> Call::inputs_for_result() const {
  std::vector<Input> inputs = inputs_;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!slots_[i].weak) continue;
    const Scalar& value = *inputs_[i].scalar();
    for (const Input& other : inputs_) {
      if (other.view() != nullptr && number_kind(other.dtype()) == number_kind(value.dtype())) {
        inputs[i] = value.cast(other.dtype());
      }
    }
  }
  return inputs;
}

void Call::allocate_outputs(nb::handle out_dtype) {
  const auto first = std::find_if(slots_.begin(), slots_.end(),
                                  [](const Slot& slot) { return slot.producer != nullptr; });
  if (first == slots_.end())
    fail("{}: with no array among the inputs, give out=", function_->label);

  std::vector<Input> inputs = inputs_for_result();
  if (!out_dtype.is_none() && !function_->is_builtin) {
    // Only the shape is wanted, and an expression may mix dtypes that do not promote.
    for (Input& input : inputs) {
      const View* view = input.view();
      input = view == nullptr ? Input(false)
                              : View(nullptr, Dtype::Bool, view->shape(), Device::host());
    }
  }
  const Result result = result_of(function_->operation, inputs);
  const bool many = is_sequence(out_dtype);
  if (many && nb::len(out_dtype) != function_->outputs) {
    fail("{}: {} dtypes for {} outputs", function_->label, nb::len(out_dtype), function_->outputs);
  }

  nb::list arrays;
  for (std::size_t i = 0; i < function_->outputs; ++i) {
    const nb::object asked = many ? out_dtype[i] : nb::borrow(out_dtype);
    const Dtype dtype = asked.is_none() ? result.dtype : dtype_from(asked);
    const nb::object array =
        call_helper("empty", first->object, result.shape, codegen::info(dtype).alias);
    const Producer* producer = Producer::of(array);
    if (producer == nullptr) fail_type("the framework to allocate an array", array);
    outputs_.push_back(queue_->import(array, *producer));
    arrays.append(array);
  }
  out_ = function_->outputs == 1 ? nb::object(arrays[0]) : nb::tuple(arrays);
}

}  // namespace kgen::python
