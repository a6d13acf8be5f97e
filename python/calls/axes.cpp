#include "python/calls/axes.hpp"

#include <fmt/ranges.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>

#include "kgen/result.hpp"

namespace kgen::python {
namespace {

constexpr auto kMostAxes = static_cast<int>(kMaxRank);

constexpr std::uint64_t bit_of(std::int64_t axis) noexcept {
  return std::uint64_t{1} << (axis + kMostAxes);
}

constexpr int lowest_axis(std::uint64_t listed) noexcept {
  return std::countr_zero(listed) - kMostAxes;
}

std::vector<int> axes_in(std::uint64_t listed) {
  std::vector<int> axes;
  for (; listed != 0; listed &= listed - 1) axes.push_back(lowest_axis(listed));
  return axes;
}

void add_axis(std::uint64_t& listed, nb::handle value, const Elementwise& operation) {
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0) {
    throw nb::type_error("axis must be an int, a tuple of ints or None");
  }
  const Py_ssize_t axis = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (axis == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (axis < -kMostAxes || axis >= kMostAxes) {
    refuse("{}: axis {} is out of range, since a rank is at most {}", operation.label(), axis,
           kMaxRank);
  }
  if ((listed & bit_of(axis)) != 0) refuse("{}: axis {} is given twice", operation.label(), axis);
  listed |= bit_of(axis);
}

/// The same elements, with a new axis of extent 1 at each marked place of the result.
View with_unit_axes(const View& view, std::uint64_t places) {
  std::array<std::int64_t, 2 * kMaxRank> shape{};
  std::array<std::int64_t, 2 * kMaxRank> strides{};
  const std::size_t rank = view.rank() + std::popcount(places);
  for (std::size_t axis = 0, old = 0; axis < rank; ++axis) {
    const bool is_new = (places >> axis & 1) != 0;
    shape[axis] = is_new ? 1 : view.shape()[old];
    strides[axis] = is_new ? 1 : view.strides()[old++];
  }
  View::Pointer data = view.data();
  data.read_only = view.read_only();
  return {data, view.dtype(), {shape.data(), rank}, {strides.data(), rank}, view.location()};
}

}  // namespace

nb::object Axes::to_python() const {
  if (kind == Kind::Missing) return nb::ellipsis();
  if (kind == Kind::All) return nb::none();
  return nb::tuple(nb::cast(axes_in(listed)));
}

Reduction::Reduction(const Elementwise& operation) : operation_(operation) {
  if (!operation.reduces() || operation.builtin_name().empty()) return;
  const View pair(nullptr, Dtype::F32, {2}, Device::host());
  reduced_[0] = result_shape(operation.over({0}), {pair})[0] == 1;
  defaults_ = reduced_[0] ? Axes{Axes::Kind::All, 0, false} : Axes{Axes::Kind::Listed, bit_of(-1)};
}

void Reduction::require_reduction(const char* keyword) const {
  if (operation_.reduces()) return;
  refuse("{} has no reduction, such as sum or amax, and so takes no {}", operation_.label(),
         keyword);
}

Axes Reduction::axes(nb::handle axis, nb::handle keepdims) const {
  Axes axes = defaults_;
  if (!keepdims.is_none()) {
    require_reduction("keepdims=");
    axes.keepdims = static_cast<bool>(nb::bool_(keepdims));
  }
  if (axis.ptr() == Py_Ellipsis) return axes;
  if (!is_take(operation_)) {
    require_reduction("axis=");
  } else if (axis.is_none()) {
    return {};
  } else if (PyIndex_Check(axis.ptr()) == 0) {
    throw nb::type_error("axis must be an int");
  }
  axes.kind = axis.is_none() ? Axes::Kind::All : Axes::Kind::Listed;
  axes.listed = 0;
  if (PyTuple_Check(axis.ptr()) || PyList_Check(axis.ptr())) {
    for (const nb::handle item : nb::tuple(axis)) add_axis(axes.listed, item, operation_);
  } else if (!axis.is_none()) {
    add_axis(axes.listed, axis, operation_);
  }
  return axes;
}

void Reduction::set_reduced(std::span<const std::string> outputs) {
  const std::vector<std::string>& names = operation_.outputs();
  for (const std::string& output : outputs) {
    require_reduction("reduced outputs");
    const auto found = std::find(names.begin(), names.end(), output);
    if (found == names.end()) {
      refuse("{}: reduced= names {}, but the outputs are {}", operation_.label(),
             nb::repr(nb::str(output.c_str())).c_str(), fmt::join(names, ", "));
    }
    reduced_[found - names.begin()] = true;
  }
}

std::vector<std::string> Reduction::reduced() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < operation_.outputs().size(); ++i) {
    if (reduced_[i]) names.push_back(operation_.outputs()[i]);
  }
  return names;
}

const Elementwise& Reduction::over(const Axes& axes, std::size_t rank) {
  if (axes.kind == Axes::Kind::Missing) {
    refuse("{}: a reduction needs axes; give axis=, when it is made or at the call",
           operation_.label());
  }
  std::uint64_t listed = axes.listed;
  if (axes.kind == Axes::Kind::All) listed = ((std::uint64_t{1} << rank) - 1) * bit_of(0);
  if (listed == 0) listed = bit_of(-1);
  const auto found = by_axes_.find(listed);
  if (found != by_axes_.end()) return found->second;
  return by_axes_.emplace(listed, operation_.over(axes_in(listed))).first->second;
}

const Elementwise& Reduction::over_all(std::span<OperandSet> calls) {
  std::size_t rank = 0;
  for (const OperandSet& call : calls) rank = std::max(rank, call.outputs[0].rank());
  for (OperandSet& call : calls) {
    append_unit_axes(operation_, call.inputs, call.outputs, rank - call.outputs[0].rank());
  }
  return over({Axes::Kind::All}, rank);
}

CallAxes::CallAxes(const Elementwise& operation, const Axes& axes, std::size_t rank)
    : operation_(&operation), rank_(rank), keepdims_(axes.keepdims) {
  const auto count = static_cast<int>(rank);
  if (axes.kind == Axes::Kind::All) reduced_ = (std::uint64_t{1} << rank) - 1;
  // As in NumPy and PyTorch, a 0-d array may be reduced over axis 0 or -1.
  if (rank == 0 && (axes.listed == bit_of(0) || axes.listed == bit_of(-1))) return;
  for (std::uint64_t listed = axes.listed; listed != 0; listed &= listed - 1) {
    const int given = lowest_axis(listed);
    if (given < -count || given >= count) {
      refuse("{}: axis {} is out of range for a call of rank {}", operation.label(), given, rank);
    }
    const int axis = given < 0 ? given + count : given;
    if (reduced_[axis]) refuse("{}: axis {} is given twice", operation.label(), axis);
    reduced_[axis] = true;
  }
}

std::vector<std::int64_t> CallAxes::reduced_shape(std::span<const std::int64_t> shape) const {
  std::vector<std::int64_t> reduced(shape.begin(), shape.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (reduced_[axis]) reduced[axis] = 1;
  }
  return on_kept_axes(std::move(reduced));
}

std::vector<std::int64_t> CallAxes::on_kept_axes(std::vector<std::int64_t> values) const {
  for (std::size_t axis = values.size(); !keepdims_ && axis-- > 0;) {
    if (reduced_[axis]) values.erase(values.begin() + axis);
  }
  return values;
}

View CallAxes::with_reduced_axes(const View& output, const std::string& name) const {
  if (output.rank() + reduced_.count() == rank_) {
    return with_unit_axes(output, reduced_.to_ullong());
  }
  bool fits = output.rank() == rank_;
  for (std::size_t axis = 0; fits && axis < rank_; ++axis) {
    fits = !reduced_[axis] || output.shape()[axis] == 1;
  }
  if (fits) return output;
  refuse(
      "{}: the output {} is reduced, so its shape is the call's with 1 on each reduced axis, or "
      "without them; but it is [{}]",
      operation_->label(), name, fmt::join(output.shape(), ","));
}

void append_unit_axes(const Elementwise& operation, std::span<Input> inputs,
                      std::span<View> outputs, std::size_t count) {
  if (count == 0) return;
  if (operation.mentions("coord") || operation.mentions("extent")) {
    refuse("{}: with coord or extent, a reduction needs an axis, and the calls of many() one rank",
           operation.label());
  }
  const auto longer = [count](const View& view) {
    return with_unit_axes(view, ((std::uint64_t{1} << count) - 1) << view.rank());
  };
  for (Input& input : inputs) {
    if (input.view() != nullptr) input = longer(*input.view());
  }
  for (View& output : outputs) output = longer(output);
}

}  // namespace kgen::python
