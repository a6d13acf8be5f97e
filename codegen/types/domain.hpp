#pragma once

#include "kgen/operand.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

/// The positions that a call visits: its arrays' shapes, broadcast together. A row is the positions
/// that differ only along the reduced axes.
struct Domain {
  FixedVector<std::int64_t, kMaxRank> extents;  ///< Slowest axis first, as in a view.

  std::uint32_t reduced = 0;  ///< A bit for each reduced axis.

  std::size_t rank() const noexcept { return extents.size(); }
  bool is_reduced(std::size_t axis) const noexcept { return (reduced >> axis & 1) != 0; }

  /// Whether there is nothing to write: rows with no elements still have results.
  bool has_no_rows() const noexcept {
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      if (extents[axis] == 0 && !is_reduced(axis)) return true;
    }
    return false;
  }

  bool has_empty_rows() const noexcept {
    return std::count(extents.begin(), extents.end(), 0) != 0;
  }

  /// Whether a view has this very shape.
  bool is_shape_of(const View& view) const noexcept {
    return std::equal(extents.begin(), extents.end(), view.shape().begin(), view.shape().end());
  }

  std::int64_t count() const noexcept {
    std::uint64_t product = 1;  // Unsigned, since the other extents of an empty shape may overflow.
    for (const std::int64_t extent : extents) product *= extent;
    return static_cast<std::int64_t>(product);
  }

  /// The step in the row-major index along an axis. An empty axis counts as one position.
  std::int64_t row_major_stride(std::size_t axis) const noexcept {
    std::uint64_t stride = 1;
    for (++axis; axis < rank(); ++axis) stride *= std::max<std::int64_t>(extents[axis], 1);
    return static_cast<std::int64_t>(stride);
  }

  /// Whether a view broadcasts to this shape as it is.
  bool covers(const View& view) const noexcept {
    return view.rank() <= rank() &&
           std::equal(view.shape().begin(), view.shape().end(), extents.end() - view.rank(),
                      [](std::int64_t from, std::int64_t to) { return from == to || from == 1; });
  }

  /// Broadcasts the domain with a view. Returns the view's first axis that conflicts, else -1.
  int include(const View& view) noexcept {
    if (rank() == 0) {
      extents.append(view.shape());
      return -1;
    }
    if (const std::size_t old_rank = rank(); view.rank() > old_rank) {
      extents.resize(view.rank());
      std::fill(extents.begin(),
                std::copy_backward(extents.begin(), extents.begin() + old_rank, extents.end()), 1);
    }
    std::int64_t* extent = extents.end() - view.rank();
    for (std::size_t axis = 0; axis < view.rank(); ++axis, ++extent) {
      const std::int64_t own = view.shape()[axis];
      if (own == *extent || own == 1) continue;
      if (*extent != 1) return static_cast<int>(axis);
      *extent = own;
    }
    return -1;
  }

  /// A function that gives a view's stride along each of the domain's axes: 0 where it is
  /// broadcast.
  auto strides_of(const View& view) const noexcept {
    return [added = rank() - view.rank(), shape = view.shape(),
            strides = view.strides()](std::size_t axis) {
      return axis < added || shape[axis - added] == 1 ? 0 : strides[axis - added];
    };
  }
};

}  // namespace kgen::codegen
