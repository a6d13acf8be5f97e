#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

template <class Geometry, class Index, int... Axis>
__device__ Point<Index, sizeof...(Axis) + 1> point_at(const Geometry& geometry, Index position,
                                                      Sequence<Axis...>) {
  return {{position, (position = geometry.by_extent[Axis](position))...}};
}

// The strided family: vectors follow the first output through memory, over any number of axes. A
// row runs along the fastest axis. With `VectorsCrossRows`, a vector may continue into the next
// row; the planner allows that only where the first output is contiguous across rows.
template <class Geometry, int Rank, int Width, int Unroll, bool VectorsCrossRows>
struct Strided {
  using Index = typename Geometry::Index;
  enum : int { kWidth = Width, kUnroll = Unroll };
  enum : bool {
    kVectorsCrossRows = VectorsCrossRows,
    kHasTail = Width > 1 && (VectorsCrossRows || Rank == 1)
  };

  const Geometry& geometry;

  __device__ WorkItem<Index> item(Index number) const {
    return split<Index, Width>(geometry.count, geometry.peeled, number);
  }
  __device__ Point<Index, Rank> point(Index position) const {
    return point_at(geometry, position, MakeSequence<Rank - 1>());
  }
};

// The strided family for long rows that start anywhere. Each row is peeled on its own, up to where
// the first output is aligned; `address` maps a position to that output's low address bits.
template <class Geometry, int Rank, int Width, int Unroll>
struct PeeledRows {
  using Index = typename Geometry::Index;
  enum : int { kWidth = Width, kUnroll = Unroll };
  enum : bool { kVectorsCrossRows = false, kHasTail = true };

  const Geometry& geometry;

  __device__ WorkItem<Index> item(Index number) const {
    const Index row = geometry.by_items_per_row(number);
    const Index start = row * geometry.row_length;
    const Index peeled = -geometry.address(point(start)) % Width;
    const WorkItem<Index> item =
        split<Index, Width>(geometry.row_length, peeled, number - row * geometry.items_per_row);
    return {start + item.position, item.is_vector && row < geometry.rows,
            item.is_tail && row < geometry.rows};
  }
  __device__ Point<Index, Rank> point(Index position) const {
    return point_at(geometry, position, MakeSequence<Rank - 1>());
  }
};

// Loads an input that is broadcast along rows, for a vector that lies in two rows at most.
template <class T, int Width>
struct PerRow {
  T first;
  T last;
  u32 in_first_row;

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    first = data[vector.offset(map)];
    last = data[vector.offset(map, Width - 1)];
    const auto last_row = vector.traversal.point(vector.position + Width - 1).quotients[1];
    const auto boundary =
        as_signed(last_row * vector.traversal.geometry.row_length - vector.position);
    in_first_row = boundary > 0 ? u32(boundary) : 0;
  }
  __device__ T get(u32 i) const { return i < in_first_row ? first : last; }
};

}  // namespace kgen
