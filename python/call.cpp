#include "python/call.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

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
DtypeKind number_kind(Dtype dtype) {
  return kind_of(dtype) == DtypeKind::Unsigned ? DtypeKind::Signed : kind_of(dtype);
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

Call::Call(const Elementwise& operation, Queue& queue, std::span<PyObject* const> arguments,
           nb::handle out, nb::handle out_dtype)
    : operation_(&operation), queue_(&queue) {
  if (!out.is_none() && !out_dtype.is_none()) refuse("give out= or out_dtype=, but not both");
  import_arrays(arguments, out);
  convert_scalars();
  if (out.is_none()) allocate_outputs(out_dtype);
  if (outputs_.empty()) refuse("{}: a call needs at least one output", operation.label());
}

void Call::import_arrays(std::span<PyObject* const> arguments, nb::handle out) {
  const bool many = is_sequence(out);
  out_ = many ? nb::tuple(out) : nb::borrow(out);
  const std::size_t count = many ? nb::len(out_) : out.is_none() ? 0 : 1;
  if (arguments.size() + count > kMaxOperands) {
    refuse("{} operands are past the limit of {}", arguments.size() + count, kMaxOperands);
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
  const auto is_double = [](Dtype dtype) { return dtype == Dtype::F64 || dtype == Dtype::C128; };
  for (const View& output : outputs_) beside_double |= is_double(output.dtype());
  for (const Input& input : inputs_) {
    beside_double |= is_double(input.dtype());
    beside_u64 |= input.dtype() == Dtype::U64;
  }

  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const nb::handle object = slots_[i].object;
    if (slots_[i].weak) {
      Scalar value = *number_from(object);
      if (is_double(value.dtype()) && !beside_double) {
        value = value.cast(value.dtype() == Dtype::F64 ? Dtype::F32 : Dtype::C64);
      } else if (value.dtype() == Dtype::I64 && beside_u64 && operation_->expression().empty()) {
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

void Call::allocate_outputs(nb::handle out_dtype) {
  const auto first = std::find_if(slots_.begin(), slots_.end(),
                                  [](const Slot& slot) { return slot.producer != nullptr; });
  if (first == slots_.end())
    refuse("{}: with no array among the inputs, give out=", operation_->label());

  std::vector<Input> inputs = inputs_;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const View* view = inputs_[i].view();
    if (!out_dtype.is_none() && operation_->builtin_name().empty()) {
      // Only the shape is wanted, and an expression may mix dtypes that do not promote.
      if (view != nullptr) inputs[i] = View(nullptr, Dtype::Bool, view->shape(), Device::host());
      continue;
    }
    // A Python number takes the dtype of the arrays of its own kind, if there are any.
    for (const Input& other : inputs_) {
      if (slots_[i].weak && other.view() != nullptr &&
          number_kind(other.dtype()) == number_kind(inputs_[i].dtype())) {
        inputs[i] = inputs_[i].scalar()->cast(other.dtype());
      }
    }
  }
  const Result result = result_of(*operation_, inputs);
  const std::size_t count = operation_->outputs().size();
  const bool many = is_sequence(out_dtype);
  if (many && nb::len(out_dtype) != count) {
    refuse("{}: {} dtypes for {} outputs", operation_->label(), nb::len(out_dtype), count);
  }

  nb::list arrays;
  for (std::size_t i = 0; i < count; ++i) {
    const nb::object asked = many ? out_dtype[i] : nb::borrow(out_dtype);
    const Dtype dtype = asked.is_none() ? result.dtype : dtype_from(asked);
    const nb::object array =
        call_helper("empty", first->object, result.shape, numpy_name_of(dtype));
    const Producer* producer = Producer::of(array);
    if (producer == nullptr) fail_type("the framework to allocate an array", array);
    outputs_.push_back(queue_->import(array, *producer));
    arrays.append(array);
  }
  out_ = count == 1 ? nb::object(arrays[0]) : nb::tuple(arrays);
}

}  // namespace kgen::python
