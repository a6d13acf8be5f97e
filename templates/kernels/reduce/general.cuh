// The general kernel for reductions: some threads of one block take each row, element by element,
// and read it again in each pass. The ranks are arguments, so any layout will do.
#pragma once

#include "templates/kernels/reduce/tree.cuh"

namespace kgen {

template <class Geometry, int MaxRank>
struct GeneralRows {
  enum : int { kWidth = 1, kUnroll = 1 };

  struct Position {
    const Geometry& geometry;
    u64 row;
    u64 position;
  };

  // As Affine, over the reduced axes and then the kept ones.
  struct Map {
    const Affine<u64, MaxRank>& affine;

    __device__ u64 operator()(Position at) const {
      u64 offset = affine.origin;
#pragma unroll 1
      for (u64 axis = 0; axis < at.geometry.rank; ++axis) {
        if (axis == at.geometry.reduced_rank) at.position = at.row;
        offset += at.position * affine.jumps[axis];
        at.position = at.geometry.by_extent[axis](at.position);
      }
      return offset;
    }
  };
};

// An output that may have one element for each row.
template <class Output>
struct MaybeReduced : Output {
  bool is_reduced;

  __device__ MaybeReduced(const Output& output, bool is_reduced)
      : Output(output), is_reduced(is_reduced) {}
};

template <class Output, class Vector, int... I>
__device__ void store(const MaybeReduced<Output>& output, const Vector& at, Sequence<I...> first) {
  if (!output.is_reduced || at.starts_row()) store(static_cast<const Output&>(output), at, first);
}

// Stands for an output with no elements, in a call whose rows are empty.
template <class T>
struct EmptyOutput {
  Slot<T> slot;

  template <class Vector>
  __device__ Slot<T>& element(int, const Vector&, int) {
    return slot;
  }
};

template <class Element, class Traversal, int Threads, class Geometry, class... Operands>
__device__ __forceinline__ void reduce_generally(const Geometry& geometry, Operands&&... operands) {
  using At = OneElement<typename Traversal::Position>;
  alignas(32) __shared__ u8 shared[Threads * States<Element>::largest()];
  const Reducers<Element> reducers;
  const ThreadGroups threads = row_groups(geometry.member_shift);
  const u64 row = u64(blockIdx.x) * threads.groups + threads.group;
  const u64 length = row < geometry.rows ? geometry.length : 0;
  await_prior_kernel();

  Results<Element> results;
  for_each(MakeSequence<Element::kPasses>(), [&](auto pass) {
    constexpr int kPass = decltype(pass)::kValue;
    reduce_items<kPass, 1>(reducers, threads, length, geometry.item_shift, shared, results, length,
                           [&](u64 position) {
                             const At at{{geometry, row, position}};
                             return run_pass<kPass>(reducers, results, position, length,
                                                    operands.element(kNotFetched, at, 0)...);
                           });
  });

  const u64 stored = row < geometry.rows ? geometry.stored_length : 0;
#pragma unroll 1
  for (u64 position = threads.member; position < stored; position += threads.members) {
    finish_element(reducers, results, length, At{{geometry, row, position}, position == 0},
                   operands...);
  }
}

}  // namespace kgen
