// The row family, for reductions along memory: a vector holds consecutive elements of one row.
//
// `Lanes` lanes of a warp take `Unroll` vectors each, interleaved so that every access is
// coalesced. With `MaxWarps` of 1 that is a whole row. Else a block's warps take a chunk of it, and
// its other chunks go to the blocks of a `Cluster`, or to any blocks if it is `Split`.
#pragma once

#include "templates/access/cluster.cuh"
#include "templates/access/warp.cuh"
#include "templates/kernels/reduce/reduce.cuh"

namespace kgen {

// One step of a butterfly: lanes `mask` apart both get the combination of their two states.
template <class Reducer, class State>
__device__ __forceinline__ State combine_lanes(const Reducer& reducer, State mine, u32 mask) {
  const State other = shuffle_xor(mine, mask);
  const bool is_right = !Reducer::kCommutes && (threadIdx.x & mask) != 0;
  return reducer.combine(is_right ? other : mine, is_right ? mine : other);
}

// Combines `Count` states in each of `Lanes` lanes, ordered first by lane and then by number.
template <int Lanes, int Count, class Reducer, class At>
__device__ __forceinline__ auto combine_warp(const Reducer& reducer, const At& at) {
  // If the order matters, each state would need a butterfly of its own. Instead the first steps
  // trade states, until each lane has only the one whose number is the lane's low bits.
  constexpr int kTraded = Reducer::kAnyOrder ? 1 : ceil_power_of_two(Count);
  static_assert(kTraded <= Lanes);
  typename Reducer::State states[kTraded];
#pragma unroll
  for (int n = 0; n < kTraded; ++n) {
    states[n] = kTraded == 1 ? tree<Count>(reducer, at) : n < Count ? at(n) : reducer.identity();
  }
#pragma unroll
  for (int mask = 1; mask < kTraded; mask *= 2) {
    const bool is_right = (threadIdx.x & mask) != 0;
#pragma unroll
    for (int n = 0; n < kTraded / 2; ++n) {
      if (n >= kTraded / (2 * mask)) continue;
      const auto even = states[2 * n], odd = states[2 * n + 1];
      const auto other = shuffle_xor(is_right ? even : odd, mask);
      states[n] = reducer.combine(is_right ? other : even, is_right ? odd : other);
    }
  }
#pragma unroll
  for (int mask = kTraded; mask < Lanes; mask *= 2)
    states[0] = combine_lanes(reducer, states[0], mask);
#pragma unroll
  for (int mask = 1; mask < kTraded; mask *= 2) states[0] = combine_lanes(reducer, states[0], mask);
  return states[0];
}

// With `Partial`, a row may end inside a vector. Its missing elements then repeat the last one.
template <class Geometry, int ReducedRank, int Rank, int Width, int Unroll, int Lanes, int MaxWarps,
          int Cluster, bool Split, bool Partial>
struct Rows {
  using Index = typename Geometry::Index;
  enum : bool { kSplit = Split || (Cluster > 1 && !KGEN_HAS_CLUSTERS) };
  enum : int { kWidth = Width, kUnroll = Unroll, kLanes = Lanes, kCluster = kSplit ? 1 : Cluster };
  // One state for each warp, twice over so that one barrier is enough for each reduction.
  enum : int { kWarps = MaxWarps * kCluster, kSharedStates = kSplit ? 32 * MaxWarps : 2 * kWarps };

  const Geometry& geometry;
  Index row;
  Index chunk = 0;
  Index first;  // The thread's first position.
  bool has_row = true;
  u32 reductions_done = 0;

  __device__ Rows(const Geometry& geometry) : geometry(geometry) {
    Index warp = 0;
    if constexpr (MaxWarps == 1) {
      row = Index(blockIdx.x) * (blockDim.x / Lanes) + threadIdx.x / Lanes;
      has_row = row < geometry.rows;
      if (!has_row) row = geometry.rows - 1;
    } else {
      if constexpr (kSplit) {
        row = geometry.by_chunks(blockIdx.x);
        chunk = blockIdx.x - row * geometry.chunks;
      } else {
        row = blockIdx.x / kCluster;
        chunk = blockIdx.x % kCluster;
        if constexpr (kCluster > 1) ClusterExchange::open();
      }
      warp = chunk * (blockDim.x / 32) + threadIdx.x / 32;
    }
    first = (warp * Unroll * Lanes + threadIdx.x % Lanes) * Width;
  }

  static __device__ Point<Index, Rank> point(const Geometry& geometry, Index row, Index position) {
    return two_part_point<ReducedRank>(geometry, position, row, MakeSequence<Rank>());
  }

  __device__ bool starts_chunk() const { return threadIdx.x == 0; }

  struct Vector {
    enum : bool { kAcrossRows = false, kPartial = Partial };
    const Rows& rows;
    int number;
    Index position;
    int width;  // The elements that can be loaded...
    int valid;  // ...and those that are this thread's to reduce and store.
    bool is_known_whole = false;

    __device__ bool starts_row() const { return number == 0 && rows.first == 0; }
    __device__ Index position_of(int i) const { return position + i; }
    template <class Map>
    __device__ auto offset(const Map& map, int i = 0) const {
      return as_signed(map(point(rows.geometry, rows.row, position)) +
                       (!Partial || i < width ? i : width - 1) * map.inner_stride());
    }
    // The same for an operand whose stride along the row is 1.
    template <class T, class Map>
    __device__ const T* address(const T* data, const Map& map) const {
      const T* const start = data + as_signed(map(point(rows.geometry, rows.row, 0)));
      return is_known_whole ? start + rows.first + number * Lanes * Width : start + position;
    }
    __device__ auto warp_range() const { return rows.warp_range(number); }
  };

  __device__ Vector vector(int n) const {
    const bool exists = first + n * Lanes * Width < geometry.length;
    const Index position = exists ? first + n * Lanes * Width : 0;
    const int width =
        Partial && geometry.length - position < Width ? geometry.length - position : Width;
    return {*this, n, position, width, exists && has_row ? width : 0};
  }

  // Misaligned loads need many addresses, so they have a quick way for a thread that is far from
  // the row's end.
  __device__ bool has_whole_vectors() const {
    return Partial && MaxWarps > 1 && first + ((Unroll - 1) * Lanes + 1) * Width <= geometry.length;
  }
  __device__ Vector whole_vector(int n) const {
    return {*this, n, Index(first + n * Lanes * Width), Width, Width, true};
  }

  // What the vectors with one number cover in the whole warp, if rows are contiguous and, when a
  // warp has several, so are they with each other.
  struct WarpRange {
    Point<Index, Rank> start;
    u32 count;
    u32 own;  // Where in it this thread's vector starts.
    bool is_stored;
  };

  __device__ WarpRange warp_range(int n) const {
    const u32 lane = threadIdx.x % 32;
    if constexpr (Lanes == 32) {
      const Index start = first - lane * Width + n * Lanes * Width;
      const Index rest = start < geometry.length && has_row ? geometry.length - start : 0;
      return {point(geometry, row, rest != 0 ? start : 0),
              u32(rest < 32 * Width ? rest : 32 * Width), lane * Width, true};
    } else {
      static_assert(Unroll == 1);
      // A warp with no row of its own still loads the last one, for its threads to repeat.
      const Index wanted = Index(blockIdx.x) * (blockDim.x / Lanes) + (threadIdx.x - lane) / Lanes;
      const Index start = wanted < geometry.rows ? wanted : geometry.rows - 1;
      const u32 count = geometry.rows - start < 32 / Lanes ? geometry.rows - start : 32 / Lanes;
      return {point(geometry, start, 0), count * u32(geometry.length),
              u32(row - start) * u32(geometry.length) + u32(vector(n).position),
              wanted < geometry.rows};
    }
  }

  template <class Reducer, class Leaf, class State, class Shared>
  __device__ __forceinline__ void combine(const Reducer& reducer, const Leaf& leaf,
                                          State (&total)[1], Shared& shared) {
    State of_vectors[Unroll];
#pragma unroll
    for (int n = 0; n < Unroll; ++n) {
      const auto at = [&](int i) { return leaf(n, i); };
      const int valid = vector(n).valid;
      if constexpr (is_idempotent<Reducer>(0)) {
        of_vectors[n] = tree<Width>(reducer, at);
      } else if constexpr (!Partial) {
        const State all = tree<Width>(reducer, at);
        of_vectors[n] = valid != 0 ? all : reducer.identity();
      } else if constexpr (Lanes == 32) {
        of_vectors[n] = partial_tree<Width>(reducer, valid, at);
      } else {
        const u32 mask = pinned((1U << valid) - 1);
        of_vectors[n] = tree<Width>(
            reducer, [&](int i) { return (mask >> i & 1) != 0 ? at(i) : reducer.identity(); });
      }
    }
    total[0] = combine_warp<Lanes, Unroll>(reducer, [&](int n) { return of_vectors[n]; });
    if constexpr (MaxWarps > 1) total[0] = combine_warps(reducer, total[0], shared);
  }

  // Each warp gives its state to every block of the cluster, and then combines them all itself.
  template <class Reducer, class State, class Shared>
  __device__ __forceinline__ State combine_warps(const Reducer& reducer, State mine,
                                                 Shared& shared) {
    const u32 lane = threadIdx.x % 32;
    const u32 block_warps = blockDim.x / 32;
    struct alignas(alignof(State) > 4 ? alignof(State) : 4) Slot {
      State state;
    };
    Slot* const slots = reinterpret_cast<Slot*>(shared + reductions_done % 2 * (sizeof shared / 2));
    if constexpr (kCluster > 1) {
      ClusterExchange::gather<kCluster>(reductions_done, slots, Slot{mine});
    } else {
      if (lane == 0) slots[threadIdx.x / 32].state = mine;
      __syncthreads();
    }
    ++reductions_done;
#ifdef __CUDA_ARCH__
    if (kSplit && threadIdx.x >= 32) return mine;  // Only the first thread stores a chunk's state.
#endif

    constexpr int kLanes = kWarps < 32 ? kWarps : 32;
    constexpr int kEach = kWarps / kLanes;
    const u32 own = lane % kLanes * kEach;
    const State state = tree<kEach>(reducer, [&](int i) {
      return own + i < block_warps * kCluster ? slots[own + i].state : reducer.identity();
    });
    return combine_warp<kLanes, 1>(reducer, [&](int) { return state; });
  }
};

}  // namespace kgen
