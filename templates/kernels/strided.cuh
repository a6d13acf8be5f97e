#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

template <class Geometry, class Index, int... Axis>
__device__ Point<Index, sizeof...(Axis) + 1> point_at(const Geometry& geometry, Index position,
                                                      Sequence<Axis...>) {
  return {{position, (position = geometry.by_extent[Axis](position))...}};
}

// The strided family: vectors follow the primary output through memory, over any number of axes. A
// row runs along the fastest axis. With `VectorsCrossRows`, a vector may continue into the next
// row; the planner allows that only where the primary output is contiguous across rows.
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
// the primary output is aligned; `address` maps a position to that output's low address bits.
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

// For a vector that lies in two rows at most: how many of its elements are in the first, or 0 if
// all are.
template <int Width, class Vector>
__device__ u32 elements_in_first_row(const Vector& vector) {
  const auto last_row = vector.traversal.point(vector.position + Width - 1).quotients[1];
  const auto boundary =
      as_signed(last_row * vector.traversal.geometry.row_length - vector.position);
  return boundary > 0 ? u32(boundary) : 0;
}

// Loads such a vector from an input that is broadcast along rows.
template <class T, int Width>
struct PerRow {
  T first;
  T last;
  u32 in_first_row;

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    first = data[vector.offset(map)];
    last = data[vector.offset(map, Width - 1)];
    in_first_row = elements_in_first_row<Width>(vector);
  }
  __device__ T get(u32 i) const { return i < in_first_row ? first : last; }
};

// Loads it from any input, element by element. Only its two ends need the offset map.
template <class T, int Width>
struct TwoRows : Scattered<T, Width> {
  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    using Index = decltype(map.inner_stride());
    const Index stride = map.inner_stride();
    const Index first = vector.offset(map);
    const Index second = vector.offset(map, Width - 1) - (Width - 1) * stride;
    const u32 in_first_row = elements_in_first_row<Width>(vector);
#pragma unroll
    for (u32 i = 0; i < Width; ++i)
      this->values[i] = data[as_signed((i < in_first_row ? first : second) + i * stride)];
  }
};

// An output with gaps between its rows. L2 must read a sector from DRAM before it can write a part
// of it, and is much quicker at that if it is asked early, while the inputs are loading.
template <class Output>
struct RowEndsPrefetched : Output {
  template <class Vector>
  __device__ void fetch(int, const Vector& vector) {
    constexpr int kWidth = sizeof this->slots / sizeof this->slots[0];
    const auto length = vector.traversal.geometry.row_length;
    const auto column =
        vector.position - vector.traversal.point(vector.position).quotients[1] * length;
    const auto* const row = this->data + vector.offset(this->map) - column;
    if (column < kWidth && u64(row) % 32 != 0) prefetch(row);
    if (column + 2 * kWidth > length && u64(row + length) % 32 != 0) prefetch(row + length - 1);
  }

  static __device__ void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
  }
};

template <class Output, class Vector, int... I>
__device__ void store(const RowEndsPrefetched<Output>& output, const Vector& vector,
                      Sequence<I...> elements) {
  store(static_cast<const Output&>(output), vector, elements);
}

// Goes through `Traversal`'s work items in another order. They form `repeats` equal stretches, in
// each of which a large broadcast input is read again. Pieces of `1 << Shift` items are taken from
// the stretches in turn, so the input comes from DRAM once, and then from L2.
template <class Traversal, int Shift>
struct Interleaved : Traversal {
  using Index = typename Traversal::Index;

  __device__ WorkItem<Index> item(Index number) const {
    const auto& geometry = this->geometry;
    const Index turn = geometry.by_repeats(number >> Shift);
    const Index repeat = (number >> Shift) - turn * geometry.repeats;
    const Index piece = repeat * geometry.pieces_per_repeat + turn;
    return Traversal::item((piece << Shift) + number % (1 << Shift));
  }
};

}  // namespace kgen
