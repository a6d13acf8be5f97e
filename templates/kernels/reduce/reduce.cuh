// The kernel of the row and column families. A block loads its part of the domain into registers,
// and runs the passes on that. Their `Traversal` says which part, and combines across threads.
//
// If a row is split over blocks that cannot wait for each other, the kernel is launched once for
// each phase. In phase 2p each block reduces its chunk for pass p, into scratch memory. In phase
// 2p + 1 other blocks combine each row's chunks. The last pass takes one more phase, unless it is
// needed only for the first element of each row.
#pragma once

#include "templates/kernels/reduce/tree.cuh"

namespace kgen {

// Enough for one state, of the largest size, for each thread of the largest block that needs that.
enum : int { kMaxSharedStateBytes = 32 << 10 };

// The point at `first` in the first `FirstRank` axes, and at `second` in the others.
template <int FirstRank, class Geometry, class Index, int... Axis>
__device__ Point<Index, sizeof...(Axis)> two_part_point(const Geometry& geometry, Index first,
                                                        Index second, Sequence<Axis...>) {
  Index quotient = 0;
  return {{(quotient = Axis == 0 ? first
                       : Axis == FirstRank
                           ? second
                           : geometry.by_extent[Axis == 0 ? 0 : Axis - 1](quotient))...}};
}

// An input that all rows share. It is in the cache, so it is loaded only when a pass needs it,
// instead of taking registers all along.
template <class Input>
struct LoadedEachPass : Input {
  template <class Vector>
  __device__ void fetch(int, const Vector&) {}
};

// Called before each pass.
template <int PassNumber, class Operand, class Vector>
__device__ void prepare(Operand&, int, const Vector&) {}
template <int PassNumber, class Input, class Vector>
__device__ void prepare(LoadedEachPass<Input>& input, int number, const Vector& vector) {
  input.Input::fetch(number, vector);
}

// Called once all loads have been started.
template <class Operand, class Vector>
__device__ void unpack(Operand&, int, const Vector&) {}

// Forgets what was assigned to the elements from `valid` on.
template <class Operand>
__device__ auto keep_first(Operand& output, int valid) -> decltype(void(output.slots)) {
#pragma unroll
  for (int i = 0; i < int(sizeof output.slots / sizeof output.slots[0]); ++i) {
    output.slots[i].assigned = i < valid && output.slots[i].assigned;
  }
}
template <class Operand>
__device__ void keep_first(const Operand&, int) {}

// A thread's part of the domain, and its rows' totals so far.
template <class Element, class Traversal, class Shared>
struct ThreadPart {
  enum : int { kWidth = Traversal::kWidth, kUnroll = Traversal::kUnroll };
  enum : int { kRows = Traversal::Vector::kAcrossRows ? kWidth : 1 };

  const Reducers<Element>& reducers;
  Traversal traversal;
  Shared& shared;
  States<Element> totals[kRows];

  template <class... Operands>
  __device__ __forceinline__ void fetch(Operands&... operands) {
#pragma unroll
    for (int n = 0; n < kUnroll; ++n) (operands.fetch(n, traversal.vector(n)), ...);
#pragma unroll
    for (int n = 0; n < kUnroll; ++n) (unpack(operands, n, traversal.vector(n)), ...);
  }

  // Vectors past the end repeat a valid one and are masked afterwards. With no branch here, the
  // compiler can keep what one pass computes for the next.
  template <int PassNumber, class... Operands>
  __device__ __forceinline__ void reduce(Operands&... operands) {
    States<Element> leaves[kUnroll][kWidth];
#pragma unroll
    for (int n = 0; n < kUnroll; ++n) {
      const auto vector = traversal.vector(n);
      // A row past the end has no true results, so a loop on them might never end.
      if (Element::kHasLoops && vector.valid == 0) {
        reducers.template in_pass<PassNumber>([&](auto number, const auto& reducer) {
          for (States<Element>& leaf : leaves[n]) leaf[number] = reducer.identity();
        });
        continue;
      }
      (prepare<PassNumber>(operands, n, vector), ...);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        leaves[n][i] =
            run_pass<PassNumber>(reducers, totals[i % kRows], vector.position_of(i),
                                 traversal.geometry.length, operands.element(n, vector, i)...);
      }
    }
    reducers.template in_pass<PassNumber>([&](auto number, const auto& reducer) {
      decltype(reducer.identity()) states[kRows];
      traversal.combine(
          reducer, [&](int n, int i) { return leaves[n][i][number]; }, states, shared);
#pragma unroll
      for (int i = 0; i < kRows; ++i) totals[i][number] = states[i];
    });
  }

  template <int Vectors, class... Operands>
  __device__ __forceinline__ void finish(Operands&... operands) {
#pragma unroll
    for (int n = 0; n < Vectors; ++n)
      (prepare<Element::kPasses>(operands, n, traversal.vector(n)), ...);
#pragma unroll
    for (int n = 0; n < Vectors; ++n) {
      const auto vector = traversal.vector(n);
      if (vector.valid != 0) {
#pragma unroll
        for (int i = 0; i < kWidth; ++i) {
          run_pass<Element::kPasses>(reducers, totals[i % kRows], 0, traversal.geometry.length,
                                     operands.element(n, vector, i)...);
        }
        if constexpr (!Traversal::kPartial) (store(operands, vector, MakeSequence<kWidth>()), ...);
      }
      if constexpr (Traversal::kPartial) {
        (keep_first(operands, vector.valid), ...);
        (store(operands, vector, MakeSequence<kWidth>()), ...);
      }
    }
  }
};

// For each reduction, scratch memory has a state for each row and chunk, and then each row's total.
template <class Element, class Geometry>
struct Partials {
  u8* memory;
  const Geometry& geometry;

  template <int N>
  __device__ auto& at(Number<N>, u64 row, u64 chunk) const {
    using State = decltype(StateSlot<Element, N>::state);
    static_assert(sizeof(State) <= Element::kStateBytes);
    const u64 states = u64(geometry.rows) * (geometry.chunks + 1);
    return reinterpret_cast<State*>(memory +
                                    N * states * Element::kStateBytes)[chunk * geometry.rows + row];
  }

  template <int Passes>
  __device__ void load_totals(u64 row, States<Element>& totals) const {
    for_each(MakeSequence<Element::kReductions>(), [&](auto n) {
      if constexpr (Element::pass_of(decltype(n)::kValue) < Passes)
        totals[n] = at(n, row, geometry.chunks);
    });
  }
};

template <int PassNumber, bool StoresAll, class Traversal, class Element, class Geometry,
          class... Operands>
__device__ __forceinline__ void combine_chunks(const Reducers<Element>& reducers,
                                               const Partials<Element, Geometry>& partials,
                                               void* shared, Operands&... operands) {
  const Geometry& geometry = partials.geometry;
  const ThreadGroups threads = row_groups(geometry.member_shift);
  const typename Geometry::Index row = u64(blockIdx.x) * threads.groups + threads.group;
  States<Element> totals;
  reduce_items<PassNumber, 8>(reducers, threads, row < geometry.rows ? geometry.chunks : 0,
                              geometry.item_shift, shared, totals, [&](u64 chunk) {
                                States<Element> states;
                                reducers.template in_pass<PassNumber>([&](auto n, const auto&) {
                                  states[n] = partials.at(n, row, chunk);
                                });
                                return states;
                              });
  if (threads.member != 0 || row >= geometry.rows) return;

  if constexpr (StoresAll || PassNumber + 1 < Element::kPasses) {
    reducers.template in_pass<PassNumber>(
        [&](auto n, const auto&) { partials.at(n, row, geometry.chunks) = totals[n]; });
  } else {
    partials.template load_totals<PassNumber>(row, totals);
    const auto point = Traversal::point(geometry, row, 0);
    finish_element(reducers, totals, geometry.length, OneElement<decltype(point)>{point, true},
                   operands...);
  }
}

// With `StoresAll`, the last pass is needed for every element, and not only for a row's first.
template <class Element, class Traversal, bool StoresAll, class Geometry, class... Operands>
__device__ __forceinline__ void reduce(const Geometry& geometry, u8* scratch, u32 phase,
                                       Operands&&... operands) {
  constexpr int kWanted = Traversal::kSharedStates * States<Element>::largest_state();
  alignas(32) __shared__ u8 shared[kWanted < kMaxSharedStateBytes ? kWanted : kMaxSharedStateBytes];
  const Reducers<Element> reducers;
  using Part = ThreadPart<Element, Traversal, decltype(shared)>;
  Part part{reducers, Traversal(geometry), shared};
  await_prior_kernel();

  if constexpr (!Traversal::kSplit) {
    part.fetch(operands...);
    for_each(MakeSequence<Element::kPasses>(),
             [&](auto pass) { part.template reduce<decltype(pass)::kValue>(operands...); });
    part.template finish<StoresAll ? Traversal::kUnroll : 1>(operands...);
  } else {
    const Partials<Element, Geometry> partials{scratch, geometry};
    const Traversal& traversal = part.traversal;
    for_each(MakeSequence<Element::kPasses + StoresAll>(), [&](auto pass) {
      constexpr int kPass = decltype(pass)::kValue;
      if (phase == 2 * kPass) {
        part.fetch(operands...);
#pragma unroll
        for (int i = 0; i < Part::kRows; ++i)
          partials.template load_totals<kPass>(traversal.row + i, part.totals[i]);
        if constexpr (kPass == Element::kPasses) {
          part.template finish<Traversal::kUnroll>(operands...);
        } else {
          part.template reduce<kPass>(operands...);
          if (!traversal.starts_chunk()) return;
          reducers.template in_pass<kPass>([&](auto n, const auto&) {
#pragma unroll
            for (int i = 0; i < Part::kRows; ++i)
              partials.at(n, traversal.row + i, traversal.chunk) = part.totals[i][n];
          });
        }
      } else if constexpr (kPass < Element::kPasses) {
        if (phase == 2 * kPass + 1)
          combine_chunks<kPass, StoresAll, Traversal>(reducers, partials, shared, operands...);
      }
    });
  }
}

}  // namespace kgen
