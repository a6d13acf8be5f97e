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

// An input of which a thread holds so much that only its packed words fit in registers. The empty
// `asm` keeps the compiler from carrying what it computed from them into the next pass.
template <class Input>
struct UnpackedEachPass : Input {};

// Called before each pass.
template <int PassNumber, class Operand, class Vector>
__device__ void prepare(Operand&, int, const Vector&) {}
template <int PassNumber, class Input, class Vector>
__device__ void prepare(LoadedEachPass<Input>& input, int number, const Vector& vector) {
  input.Input::fetch(number, vector);
}

template <int PassNumber, class Input, class Vector>
__device__ void prepare(UnpackedEachPass<Input>& input, int number, const Vector&) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (u32& word : input.fetched[number].words) asm volatile("" : "+r"(word));
#endif
}

// Called once all loads have been started.
template <class Operand, class Vector>
__device__ void unpack(Operand&, int, const Vector&) {}

// Whether an operand reports failed checks, or subscripts that are out of range.
template <class Operand>
constexpr __device__ auto can_fail(Operand* index, int) -> decltype(void(index->report), true) {
  return true;
}
template <class Operand>
constexpr __device__ auto can_fail(Operand* indexed, int) -> decltype(void(indexed->axes), true) {
  return true;
}
constexpr __device__ bool can_fail(void*, long) {
  return false;
}

// Whether an operand is an output of the call's shape, which an input may share its memory with.
template <class Output>
constexpr __device__ bool is_full_output(ReducedOutput<Output>*, int) {
  return false;
}
template <class Operand>
constexpr __device__ auto is_full_output(Operand* output, long)
    -> decltype(void(output->slots), true) {
  return true;
}
constexpr __device__ bool is_full_output(void*, long) {
  return false;
}

// Stores the first `vector.valid` elements, which are all or none unless the row may end inside it.
template <class Operand, class Vector, int... I>
__device__ auto store_valid(Operand& output, const Vector& vector, Sequence<I...> elements)
    -> decltype(void(output.slots)) {
  if constexpr (Vector::kPartial) ((output.slots[I].assigned &= I < vector.valid), ...);
  if (vector.valid != 0) store(output, vector, elements);
}
template <class Operand, class Vector, int... I>
__device__ void store_valid(const Operand&, const Vector&, Sequence<I...>) {}

// A thread's part of the domain, and what is known of its rows.
template <class Element, class Traversal, class Shared>
struct ThreadPart {
  enum : int { kWidth = Traversal::kWidth, kUnroll = Traversal::kUnroll };
  enum : int { kRows = Traversal::Vector::kAcrossRows ? kWidth : 1 };

  const Reducers<Element>& reducers;
  Traversal traversal;
  Shared& shared;
  States<Element> totals[kRows];  // Over the block, or its cluster.
  Results<Element> results[kRows];

  template <class... Operands>
  __device__ __forceinline__ void fetch(Operands&... operands) {
    if (traversal.has_whole_vectors()) {
#pragma unroll
      for (int n = 0; n < kUnroll; ++n) (operands.fetch(n, traversal.whole_vector(n)), ...);
    } else {
#pragma unroll
      for (int n = 0; n < kUnroll; ++n) (operands.fetch(n, traversal.vector(n)), ...);
    }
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
            run_pass<PassNumber>(reducers, results[i % kRows], vector.position_of(i),
                                 traversal.geometry.length, operands.element(n, vector, i)...);
      }
    }
    reducers.template in_pass<PassNumber>([&](auto number, const auto& reducer) {
      decltype(reducer.identity()) states[kRows];
      traversal.combine(
          reducer, [&](int n, int i) { return leaves[n][i][number]; }, states, shared);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        totals[i][number] = states[i];
        if constexpr (!Traversal::kSplit)
          results[i][number] = pinned(reducer.result(states[i], traversal.geometry.length));
      }
    });
  }

  template <int Vectors, int First = 0, class... Operands>
  __device__ __forceinline__ void finish(Operands&... operands) {
    // A thread that holds very much has no registers left for all its results at once.
    constexpr int kGroup = Vectors * kWidth > 32 && Vectors % 2 == 0 && kRows == 1 ? 2 : Vectors;
#pragma unroll
    for (int n = First; n < First + kGroup; ++n)
      (prepare<Element::kPasses>(operands, n, traversal.vector(n)), ...);
    finish_from<First, First + kGroup>(operands...);
    if constexpr (First + kGroup < Vectors) finish<Vectors, First + kGroup>(operands...);
  }

  // A group's vectors are computed, each into its own copy of the outputs, before any is stored:
  // the compiler shares a row's divisions between vectors only if no store comes between them.
  template <int N, int End, class... Operands>
  __device__ __forceinline__ void finish_from(Operands... operands) {
    const auto vector = traversal.vector(N);
    // A vector past the end repeats elements that another thread may have overwritten by now, so it
    // must not be checked, nor looped on.
    constexpr bool kNeedsTrueValues =
        Element::kHasLoops || (can_fail(static_cast<Operands*>(nullptr), 0) || ...);
    // In columns with no full output nothing is overwritten, and one test serves all the vectors.
    constexpr bool kRepeatsTrueValues =
        Traversal::Vector::kAcrossRows &&
        !(is_full_output(static_cast<Operands*>(nullptr), 0) || ...);
    if (!kNeedsTrueValues || traversal.vector(kRepeatsTrueValues ? 0 : N).valid != 0) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        run_pass<Element::kPasses>(reducers, results[i % kRows], 0, traversal.geometry.length,
                                   operands.element(N, vector, i)...);
      }
    }
    if constexpr (N + 1 < End) finish_from<N + 1, End>(operands...);
    (store_valid(operands, vector, MakeSequence<kWidth>()), ...);
  }
};

// For each reduction, scratch memory has a state for each row and chunk, and then each row's
// result.
template <class Element, class Geometry>
struct Partials {
  u8* memory;
  const Geometry& geometry;

  // Where the states of a reduction start or, with `chunk` past the last, its results.
  __device__ u8* start(int reduction, u64 chunk) const {
    return memory +
           (reduction * (geometry.chunks + u64(1)) + chunk) * geometry.rows * Element::kStateBytes;
  }

  template <int N>
  __device__ auto& state(Number<N>, u64 row, u64 chunk) const {
    static_assert(sizeof(StateSlot<Element, N>) <= Element::kStateBytes);
    return reinterpret_cast<StateSlot<Element, N>*>(start(N, 0))[chunk * geometry.rows + row].value;
  }

  template <int N>
  __device__ auto& result(Number<N>, u64 row) const {
    return reinterpret_cast<ResultSlot<Element, N>*>(start(N, geometry.chunks))[row].value;
  }

  template <int Passes>
  __device__ void load_results(u64 row, Results<Element>& results) const {
    for_each(MakeSequence<Element::kReductions>(), [&](auto n) {
      if constexpr (Element::pass_of(decltype(n)::kValue) < Passes) results[n] = result(n, row);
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
  Results<Element> results;
  reduce_items<PassNumber, 8>(reducers, threads, row < geometry.rows ? geometry.chunks : 0,
                              geometry.item_shift, shared, results, geometry.length,
                              [&](u64 chunk) {
                                States<Element> states;
                                reducers.template in_pass<PassNumber>([&](auto n, const auto&) {
                                  states[n] = partials.state(n, row, chunk);
                                });
                                return states;
                              });
  if (threads.member != 0 || row >= geometry.rows) return;

  if constexpr (StoresAll || PassNumber + 1 < Element::kPasses) {
    reducers.template in_pass<PassNumber>(
        [&](auto n, const auto&) { partials.result(n, row) = results[n]; });
  } else {
    partials.template load_results<PassNumber>(row, results);
    const auto point = Traversal::point(geometry, row, 0);
    finish_element(reducers, results, geometry.length, OneElement<decltype(point)>{point, true},
                   operands...);
  }
}

// With `StoresAll`, the last pass is needed for every element, and not only for a row's first.
template <class Element, class Traversal, bool StoresAll, class Geometry, class... Operands>
__device__ __forceinline__ void reduce(const Geometry& geometry, u8* scratch, u32 phase,
                                       Operands&&... operands) {
  constexpr int kWanted = Traversal::kSharedStates * ((States<Element>::largest() + 3) / 4 * 4);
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
          partials.template load_results<kPass>(traversal.row + i, part.results[i]);
        if constexpr (kPass == Element::kPasses) {
          part.template finish<Traversal::kUnroll>(operands...);
        } else {
          part.template reduce<kPass>(operands...);
          if (!traversal.starts_chunk()) return;
          reducers.template in_pass<kPass>([&](auto n, const auto&) {
#pragma unroll
            for (int i = 0; i < Part::kRows; ++i)
              partials.state(n, traversal.row + i, traversal.chunk) = part.totals[i][n];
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
