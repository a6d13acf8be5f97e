#include "codegen/types/view.hpp"

#include <fmt/format.h>

#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

constexpr std::uint64_t kMaxSpan = std::uint64_t{1} << 62;

/// Checks all that does not depend on strides, and returns the number of elements.
std::int64_t count_elements(Dtype dtype, Dims shape) {
  if (static_cast<std::size_t>(dtype) >= codegen::kDtypes.size()) {
    fail("{} is not the number of a dtype", static_cast<int>(dtype));
  }
  if (shape.size() > kMaxRank) fail("rank {} is over the limit of {}", shape.size(), kMaxRank);

  std::uint64_t count = 1;
  bool empty = false;
  bool overflow = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("shape [{}] has a negative extent", fmt::join(shape, ","));
    empty |= extent == 0;
    overflow |= __builtin_mul_overflow(count, extent, &count);
  }
  if (empty) return 0;
  if (overflow || count > kMaxSpan) {
    fail("shape [{}] is over the limit of 2^62 elements and 2^62 bytes", fmt::join(shape, ","));
  }
  return static_cast<std::int64_t>(count);
}

void check_span(const View& view) {
  if (view.size() == 0) return;
  std::uint64_t span = 1;
  bool overflow = false;
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    const auto stride = static_cast<std::uint64_t>(view.strides()[axis]);
    std::uint64_t reach = view.strides()[axis] < 0 ? -stride : stride;
    overflow |= __builtin_mul_overflow(reach, view.shape()[axis] - 1, &reach);
    overflow |= __builtin_add_overflow(span, reach, &span);
  }
  overflow |= __builtin_mul_overflow(span, codegen::info(view.dtype()).size, &span);
  if (overflow || span > kMaxSpan) {
    fail("{}[{}]:[{}] spans more than the limit of 2^62 bytes", codegen::info(view.dtype()).name,
         fmt::join(view.shape(), ","), fmt::join(view.strides(), ","));
  }
}

}  // namespace

View::View(Pointer data, Dtype dtype, Dims shape, Location location)
    : header_{data, location, dtype, static_cast<std::uint8_t>(shape.size()),
              count_elements(dtype, shape)} {
  // Unsigned, because the other extents of an empty view may have any product.
  std::uint64_t stride = 1;
  for (std::size_t axis = rank(); axis-- > 0;) {
    dims_[axis] = shape[axis];
    dims_[rank() + axis] = static_cast<std::int64_t>(stride);
    stride *= std::max<std::uint64_t>(shape[axis], 1);
  }
  check_span(*this);
}

View::View(Pointer data, Dtype dtype, Dims shape, Dims strides, Location location)
    : header_{data, location, dtype, static_cast<std::uint8_t>(shape.size()),
              count_elements(dtype, shape)} {
  if (strides.size() != rank()) {
    fail("shape [{}] needs {} strides, not {}", fmt::join(shape, ","), rank(), strides.size());
  }
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    dims_[axis] = shape[axis];
    dims_[rank() + axis] = strides[axis];
  }
  check_span(*this);
}

codegen::AxisList codegen::axes_by_stride(const View& view) noexcept {
  const std::span<const std::int64_t> shape = view.shape();
  const std::span<const std::int64_t> strides = view.strides();
  const auto stride = [&](std::size_t axis) { return std::abs(strides[axis]); };
  AxisList axes;
  std::size_t count = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1 || strides[axis] == 0) continue;
    // Insertion sort: there are few, and they usually arrive in order.
    const std::int64_t own = stride(axis);
    std::size_t i = count++;
    for (; i > 0 && stride(axes[i - 1]) > own; --i) axes[i] = axes[i - 1];
    axes[i] = static_cast<std::uint8_t>(axis);
  }
  axes.resize(count);
  return axes;
}

std::string codegen::format_view(const View& view) {
  std::string text = fmt::format("{}[{}]", name_of(view.dtype()), fmt::join(view.shape(), ","));
  std::int64_t step = 1;
  for (std::size_t axis = view.rank(); axis-- > 0;) {
    if (view.strides()[axis] != step || __builtin_mul_overflow(step, view.shape()[axis], &step) ||
        (step == 0 && axis > 0)) {
      return fmt::format("{}:[{}]", text, fmt::join(view.strides(), ","));
    }
  }
  return text;
}

}  // namespace kgen
