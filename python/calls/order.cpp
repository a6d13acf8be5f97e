#include "python/calls/order.hpp"

#include <algorithm>
#include <compare>
#include <cstdlib>
#include <utility>

#include "python/calls/axes.hpp"

namespace kgen::python {
namespace {

/// How far a view moves for a step along an axis of the result: 0 if it is broadcast.
std::int64_t step_along(const View& view, std::size_t axis, std::size_t rank) noexcept {
  if (axis + view.rank() < rank) return 0;
  const std::size_t own = axis + view.rank() - rank;
  return view.shape()[own] > 1 ? std::abs(view.strides()[own]) : 0;
}

}  // namespace

Order order_from(nb::handle order) {
  if (is_text(order, "C")) return Order::RowMajor;
  if (is_text(order, "K")) return Order::Keep;
  refuse("order is {}; it must be 'C', for row-major outputs, or 'K', to keep the inputs' order",
         nb::repr(order).c_str());
}

std::vector<std::int64_t> places_of_axes(const Elementwise& operation,
                                         std::span<const Input> inputs, std::size_t rank) {
  const auto compare_steps = [&](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      // The axes of an indexed input are not the result's, and nor are those of take's indices.
      const View* const view = inputs[i].view();
      if (view == nullptr || operation.subscripts(i) != 0 || is_take(operation)) continue;
      const std::int64_t along_a = step_along(*view, a, rank);
      const std::int64_t along_b = step_along(*view, b, rank);
      if (along_a != 0 && along_b != 0 && along_a != along_b) return along_a <=> along_b;
    }
    return std::strong_ordering::equal;
  };

  // An insertion sort that passes over undecided pairs, which no standard sort allows.
  std::vector<std::size_t> outermost_first;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    std::size_t place = axis;
    for (std::size_t before = axis; before-- > 0;) {
      const std::strong_ordering steps = compare_steps(axis, outermost_first[before]);
      if (std::is_lt(steps)) break;
      if (std::is_gt(steps)) place = before;
    }
    outermost_first.insert(outermost_first.begin() + place, axis);
  }
  std::vector<std::int64_t> places(rank);
  for (std::size_t place = 0; place < rank; ++place) places[outermost_first[place]] = place;
  return places;
}

View dense_layout(Dtype dtype, Dims shape, Dims places, Device device) {
  View row_major(nullptr, dtype, shape, device);
  if (places.empty() || row_major.size() == 0) return row_major;
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (std::pair(places[other], other) > std::pair(places[axis], axis))
        strides[axis] *= shape[other];
    }
  }
  return {nullptr, dtype, shape, strides, device};
}

bool is_dense(const View& view) {
  std::vector<std::int64_t> places;
  for (const std::int64_t stride : view.strides()) places.push_back(~stride);  // Largest first.
  return have_same_layout(view, dense_layout(view.dtype(), view.shape(), places, Device::host()));
}

bool have_same_layout(const View& a, const View& b) noexcept {
  if (a.dtype() != b.dtype() || a.rank() != b.rank()) return false;
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != b.shape()[axis]) return false;
    const bool is_stepped = a.shape()[axis] > 1 && a.size() != 0;
    if (is_stepped && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

}  // namespace kgen::python
