// The column family, for reductions across memory: a vector holds one element each of neighbouring
// rows. A thread takes `Unroll` consecutive positions of its rows, and a block has `across` threads
// side by side for each of its `down` ranges of positions.
#pragma once

#include "templates/kernels/reduce/reduce.cuh"

namespace kgen {

template <class Geometry, int KeptRank, int Rank, int Width, int Unroll, int MaxThreads, bool Split>
struct Columns {
  using Index = typename Geometry::Index;
  enum : int { kWidth = Width, kUnroll = Unroll, kSharedStates = MaxThreads * Width };
  enum : bool { kSplit = Split };

  const Geometry& geometry;
  ThreadGroups threads;
  Index chunk;
  Index row;    // The first of the thread's.
  Index first;  // Its first position.
  bool has_rows;

  __device__ Columns(const Geometry& geometry) : geometry(geometry) {
    const u32 member = geometry.by_across(threadIdx.x);
    threads = {u32(threadIdx.x - member * geometry.across), member, u32(geometry.across),
               u32(geometry.down)};
    chunk = Split ? geometry.by_blocks_across(blockIdx.x) : 0;
    row = ((blockIdx.x - chunk * geometry.blocks_across) * geometry.across + threads.group) * Width;
    has_rows = row < geometry.rows;
    if (!has_rows) row = 0;
    first = (chunk * geometry.down + member) * Unroll;
  }

  static __device__ Point<Index, Rank> point(const Geometry& geometry, Index row, Index position) {
    return two_part_point<KeptRank>(geometry, row, position, MakeSequence<Rank>());
  }

  __device__ bool starts_chunk() const { return has_rows && threads.member == 0; }

  struct Vector {
    enum : bool { kAcrossRows = true, kPartial = false };
    const Columns& columns;
    Index position;
    int valid;
    bool is_first;

    __device__ bool starts_row() const { return is_first; }
    __device__ Index position_of(int) const { return position; }
    template <class Map>
    __device__ auto offset(const Map& map, int i = 0) const {
      return as_signed(map(point(columns.geometry, columns.row, position)) +
                       i * map.inner_stride());
    }
  };

  __device__ Vector vector(int n) const {
    const bool exists = first + n < geometry.length;
    return {*this, exists ? first + n : 0, exists && has_rows ? Width : 0, n == 0 && first == 0};
  }

  __device__ bool has_whole_vectors() const { return Split && first + Unroll <= geometry.length; }
  __device__ Vector whole_vector(int n) const {
    return {*this, Index(first + n), has_rows ? Width : 0, n == 0 && first == 0};
  }

  template <class Reducer, class Leaf, class State>
  __device__ __forceinline__ void combine(const Reducer& reducer, const Leaf& leaf,
                                          State (&totals)[Width], void* shared) const {
    // A branch would make the next pass compute again what it could keep from this one.
    if (is_idempotent<Reducer>(0) || has_whole_vectors()) {
#pragma unroll
      for (int i = 0; i < Width; ++i)
        totals[i] = tree<Unroll>(reducer, [&](int n) { return leaf(n, i); });
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        totals[i] = tree<Unroll>(reducer, [&](int n) {
          return first + n < geometry.length ? leaf(n, i) : reducer.identity();
        });
      }
    }
    // Large states take turns in shared memory, which has room for only so many bytes.
    if constexpr (kSharedStates * sizeof(State) <= kMaxSharedStateBytes) {
      combine_members(reducer, threads, totals, shared);
    } else {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        State one[] = {totals[i]};
        combine_members(reducer, threads, one, shared);
        totals[i] = one[0];
      }
    }
  }
};

}  // namespace kgen
