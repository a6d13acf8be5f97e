// The fixed order of a reduction: neighbours are combined, 0 with 1 and 2 with 3, an odd last one
// is carried up, and so on again. Any range of a power-of-two length that starts at a multiple of
// that length is a subtree, so threads, warps and blocks can each take one.
#pragma once

#include "templates/kernels/reduce/passes.cuh"

namespace kgen {

constexpr __device__ int ceil_power_of_two(int n) {
  return n <= 1 ? 1 : 2 * ceil_power_of_two((n + 1) / 2);
}

// Combines `at(First)` to `at(First + Count - 1)` in registers.
template <int Count, int First = 0, class Reducer, class At>
__device__ __forceinline__ typename Reducer::State tree(const Reducer& reducer, const At& at) {
  if constexpr (Count == 1) {
    return at(First);
  } else {
    constexpr int kLeft = ceil_power_of_two(Count) / 2;
    const auto left = tree<kLeft, First>(reducer, at);
    return reducer.combine(left, tree<Count - kLeft, First + kLeft>(reducer, at));
  }
}

// The same if only the first `valid` exist. The usual case has a branch of its own, free of
// selects.
template <int Count, class Reducer, class At>
__device__ __forceinline__ auto partial_tree(const Reducer& reducer, int valid, const At& at) {
  if (valid >= Count) return tree<Count>(reducer, at);
  return tree<Count>(reducer, [&](int i) { return i < valid ? at(i) : reducer.identity(); });
}

// Whether an element may be counted twice, so that repeats of one need no masking.
template <class Reducer>
constexpr __device__ auto is_idempotent(int) -> decltype(bool(Reducer::kIdempotent)) {
  return Reducer::kIdempotent;
}
template <class Reducer>
constexpr __device__ bool is_idempotent(long) {
  return false;
}

// A block's threads, as `members` of each of `groups` groups that reduce apart.
struct ThreadGroups {
  u32 group;
  u32 member;
  u32 groups;
  u32 members;
};

// Combines the `Count` states of each group's members through shared memory, and gives every
// member the totals. All threads of the block must call it. `shared` has `Count` states a thread.
template <int Count, class Reducer, class State>
__device__ __forceinline__ void combine_members(const Reducer& reducer, const ThreadGroups& threads,
                                                State (&states)[Count], void* shared) {
  if (threads.members == 1) return;
  State* const slots = static_cast<State*>(shared);
  const auto slot = [&](u32 member, int i) -> State& {
    return slots[(i * threads.members + member) * threads.groups + threads.group];
  };
  __syncthreads();  // The last use of `shared` has ended.
#pragma unroll
  for (int i = 0; i < Count; ++i) slot(threads.member, i) = states[i];
#pragma unroll 1
  for (u32 distance = 1; distance < threads.members; distance *= 2) {
    __syncthreads();
    // The first members do the work, so that the other warps have none.
    const u32 left = 2 * distance * threads.member;
    if (left + distance >= threads.members) continue;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      slot(left, i) = reducer.combine(slot(left, i), slot(left + distance, i));
    }
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Count; ++i) states[i] = slot(0, i);
}

// Reduces any number of items for one pass, and leaves that pass's `results` in every member of the
// group. Each member takes `1 << shift` items, `Batch` at a time, and keeps the subtrees that still
// lack a right neighbour on a stack. `item(i)` gives the States of an item.
template <int PassNumber, int Batch, class Element, class Item>
__device__ __forceinline__ void reduce_items(const Reducers<Element>& reducers,
                                             const ThreadGroups& threads, u64 count, u32 shift,
                                             void* shared, Results<Element>& results, u64 length,
                                             const Item& item) {
  const u64 first = u64(threads.member) << shift;
  const u64 end = first + (u64(1) << shift) < count ? first + (u64(1) << shift) : count;
  States<Element> stack[64], totals;
  int height = 0;
  const auto pop_into = [&](States<Element>& right) {
    --height;
    reducers.template in_pass<PassNumber>([&](auto n, const auto& reducer) {
      right[n] = reducer.combine(stack[height][n], right[n]);
    });
  };

#pragma unroll 1
  for (u64 at = first; at < end; at += Batch) {
    States<Element> items[Batch], subtree;
#pragma unroll
    for (int i = 0; i < Batch; ++i) items[i] = item(at + i < end ? at + i : at);
    reducers.template in_pass<PassNumber>([&](auto n, const auto& reducer) {
      subtree[n] = tree<Batch>(
          reducer, [&](int i) { return at + i < end ? items[i][n] : reducer.identity(); });
    });
    // As in counting in binary, each trailing 1 is a carry: a finished neighbour of equal size.
#pragma unroll 1
    for (u64 done = (at - first) / Batch; done % 2 == 1; done /= 2) pop_into(subtree);
    reducers.template in_pass<PassNumber>(
        [&](auto n, const auto&) { stack[height][n] = subtree[n]; });
    ++height;
  }

  reducers.template in_pass<PassNumber>(
      [&](auto n, const auto& reducer) { totals[n] = reducer.identity(); });
#pragma unroll 1
  while (height > 0) pop_into(totals);
  reducers.template in_pass<PassNumber>([&](auto n, const auto& reducer) {
    decltype(reducer.identity()) states[] = {totals[n]};
    combine_members(reducer, threads, states, shared);
    results[n] = reducer.result(states[0], length);
  });
}

// The threads of a block for `reduce_items`, with `1 << member_shift` members to a row.
__device__ inline ThreadGroups row_groups(u32 member_shift) {
  const u32 groups = blockDim.x >> member_shift;
  return {threadIdx.x & (groups - 1), threadIdx.x / groups, groups, 1U << member_shift};
}

// One element, in the form that operands take a vector in.
template <class Point>
struct OneElement {
  enum : bool { kAcrossRows = false };
  Point point;
  bool is_first;

  __device__ bool starts_row() const { return is_first; }
  template <class Map>
  __device__ auto offset(const Map& map, int = 0) const {
    return as_signed(map(point));
  }
};

// Runs the last pass on it, straight from and to memory.
template <class Element, class Point, class... Operands>
__device__ __forceinline__ void finish_element(const Reducers<Element>& reducers,
                                               const Results<Element>& results, u64 length,
                                               const OneElement<Point>& at, Operands&... operands) {
  run_pass<Element::kPasses, /*MayBeEmpty=*/true>(reducers, results, 0, length,
                                                  operands.element(kNotFetched, at, 0)...);
  (store(operands, at, Sequence<0>()), ...);
}

}  // namespace kgen
