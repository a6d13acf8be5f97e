// The kernel of the families that use no shared memory. Their `Traversal` splits the domain into
// work items, numbered so that neighbouring threads get neighbouring memory.
#pragma once

#include "templates/access/operands.cuh"

namespace kgen {

// A whole vector, one tail element or, past the end, nothing.
template <class Index>
struct WorkItem {
  Index position;
  bool is_vector;
  bool is_tail;
};

// Of `count` positions, the first `peeled` and any after the last whole vector are tail elements.
// Each is a work item, numbered after the vectors, so that no thread waits for memory twice.
template <class Index, int Width>
__device__ WorkItem<Index> split(Index count, Index peeled, Index item) {
  const Index vectors = (count - peeled) / Width;
  if (item < vectors) return {peeled + item * Width, true, false};
  const Index tail = item - vectors;
  const Index position = tail < peeled ? tail : tail + vectors * Width;
  return {position, false, position < count};
}

template <class Traversal>
struct PointwiseVector {
  const Traversal& traversal;
  typename Traversal::Index position;

  // The overload below gives the same, but takes NVRTC milliseconds longer to simplify.
  __device__ auto offset(Linear, int i = 0) const { return as_signed(position + i); }

  template <class Map>
  __device__ auto offset(const Map& map, int i = 0) const {
    if constexpr (Traversal::kVectorsCrossRows) {
      return as_signed(map(traversal.point(position + i)));
    } else {
      return as_signed(map(traversal.point(position)) + i * map.inner_stride());
    }
  }
};

template <class Element, class Traversal, class... Operands>
__device__ __forceinline__ void pointwise(const Traversal& traversal, u32 block,
                                          Operands&&... operands) {
  using Index = typename Traversal::Index;
  using Vector = PointwiseVector<Traversal>;
  const Index first = Index(block) * blockDim.x * Traversal::kUnroll + threadIdx.x;
  const MakeSequence<Traversal::kWidth> elements{};
  await_prior_kernel();

  if constexpr (Traversal::kUnroll == 1) {
    const WorkItem<Index> item = traversal.item(first);
    const Vector vector{traversal, item.position};
    if (item.is_vector) {
      (operands.fetch(0, vector), ...);
      compute_vector<Element>(0, vector, elements, operands...);
    } else if constexpr (Traversal::kHasTail) {
      if (item.is_tail) compute_tail<Element>(vector, operands...);
    }
  } else {
    WorkItem<Index> items[Traversal::kUnroll];
    bool only_vectors = true;
#pragma unroll
    for (int n = 0; n < Traversal::kUnroll; ++n) {
      items[n] = traversal.item(first + n * blockDim.x);
      if (items[n].is_vector) (operands.fetch(n, Vector{traversal, items[n].position}), ...);
      only_vectors &= items[n].is_vector;
    }
#pragma unroll
    for (int n = 0; n < Traversal::kUnroll; ++n) {
      if (!items[n].is_vector) continue;
      compute_vector<Element>(n, Vector{traversal, items[n].position}, elements, operands...);
    }
    if constexpr (Traversal::kHasTail) {
      if (only_vectors) return;
#pragma unroll 1
      for (int n = 0; n < Traversal::kUnroll; ++n) {
        const WorkItem<Index> item = traversal.item(first + n * blockDim.x);
        if (item.is_tail) compute_tail<Element>(Vector{traversal, item.position}, operands...);
      }
    }
  }
}

}  // namespace kgen
