#include "codegen/lower/reshape.hpp"

#include <algorithm>

#include "support/fixed_vector.hpp"

namespace kgen::codegen {
namespace {

using DimList = FixedVector<std::int64_t, kMaxRank>;

/// Walks a view's axes from the last to the first, merging those that are contiguous.
class AxisCursor {
 public:
  explicit AxisCursor(const View& view) noexcept : view_(view), axis_(view.rank()) {
    next_merged_axis();
  }

  /// What is left of the current axis; 1 at the end.
  std::int64_t extent() const noexcept { return extent_; }

  /// Splits off an axis whose extent divides `extent()`, and returns its stride.
  std::int64_t take(std::int64_t extent) noexcept {
    const std::int64_t stride = stride_;
    extent_ /= extent;
    if (extent_ == 1) {
      next_merged_axis();
    } else {
      stride_ *= extent;
    }
    return stride;
  }

 private:
  void next_merged_axis() noexcept {
    for (; axis_ > 0; --axis_) {
      const std::int64_t extent = view_.shape()[axis_ - 1];
      const std::int64_t stride = view_.strides()[axis_ - 1];
      if (extent == 1) continue;
      if (extent_ == 1) stride_ = stride;
      if (!continues(stride_, extent_, stride)) return;
      extent_ *= extent;
    }
  }

  static bool continues(std::int64_t stride, std::int64_t extent, std::int64_t next) noexcept {
    return stride * (extent - 1) == next - stride;
  }

  const View& view_;
  std::size_t axis_;
  std::int64_t extent_ = 1;
  std::int64_t stride_ = 0;
};

View with_layout(const View& view, const DimList& shape, const DimList& strides) {
  const View::Pointer data = view.read_only()
                                 ? View::Pointer(view.data())
                                 : View::Pointer(const_cast<void*>(view.data()));  // NOLINT
  return {data, view.dtype(), shape, strides, view.location()};
}

}  // namespace

std::optional<ViewPair> common_refinement(const View& source, const View& target) {
  AxisCursor from(source);
  AxisCursor to(target);
  DimList shape;
  DimList from_strides;
  DimList to_strides;
  while (from.extent() != 1) {
    const std::int64_t extent = std::min(from.extent(), to.extent());
    if (std::max(from.extent(), to.extent()) % extent != 0 || shape.size() == kMaxRank) {
      return std::nullopt;
    }
    shape.push_back(extent);
    from_strides.push_back(from.take(extent));
    to_strides.push_back(to.take(extent));
  }
  for (DimList* dims : {&shape, &from_strides, &to_strides}) {
    std::reverse(dims->begin(), dims->end());
  }
  return ViewPair{with_layout(source, shape, from_strides), with_layout(target, shape, to_strides)};
}

}  // namespace kgen::codegen
