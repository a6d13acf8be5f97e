// How the axes of a new output lie in memory: NumPy's `order=`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kgen/elementwise.hpp"
#include "kgen/operand.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

enum class Order : bool { RowMajor, Keep };

/// Takes "C" or "K".
Order order_from(nb::handle order);

/// For each axis of a result, its place in memory, where the outermost comes first. Of two axes,
/// the first input that moves along both decides, and with none they stay in row-major order.
std::vector<std::int64_t> places_of_axes(const Elementwise& operation,
                                         std::span<const Input> inputs, std::size_t rank);

/// A dense view with no memory, whose axes lie in the order of `places`, or with none row-major.
View dense_layout(Dtype dtype, Dims shape, Dims places, Device device);

/// Whether `dense_layout` could have given it.
bool is_dense(const View& view);

/// Whether two views have the same dtype and shape, and put each element at the same offset.
bool have_same_layout(const View& a, const View& b) noexcept;

}  // namespace kgen::python
