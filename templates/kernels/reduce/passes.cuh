// How an expression with reductions is run: its whole text, once for each pass over a row.
//
// The reductions are numbered, and each belongs to the first pass after all those whose results it
// needs. In a pass, those of earlier passes give their results, this pass's take their argument,
// and the compiler drops whatever depends on the rest. One last pass stores the outputs.
//
// A result that is not known yet reads as 0. Should the compiler keep code that uses one, that is
// the least harmful subscript or loop count.
#pragma once

#include "templates/access/operands.cuh"

namespace kgen {

template <int N>
struct Number {
  enum : int { kValue = N };
};

template <class Visit, int... I>
__device__ __forceinline__ void for_each(Sequence<I...>, Visit visit) {
  (visit(Number<I>()), ...);
}

// Makes the compiler keep a value in registers as it is. It would otherwise work it out again at
// each use, or fold what follows into both sides of a select.
template <class T>
__device__ __forceinline__ T pinned(T value) {
#ifdef __CUDA_ARCH__
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (u32& word : words) asm volatile("" : "+r"(word));
  memcpy(&value, words, sizeof value);
#endif
  return value;
}

// Only the compiler knows a reducer's type, and only inside the expression. A friend function that
// is declared here and defined when the expression is first instantiated carries that type out.
template <int N>
struct ReducerTag {
  template <class T>  // NVRTC 12.0 takes only a template here.
  friend __device__ auto reducer_of(ReducerTag, T);
};
template <int N, class Reducer>
struct DefineReducer {
  template <class T>
  friend __device__ auto reducer_of(ReducerTag<N>, T) {
    return static_cast<Reducer*>(nullptr);
  }
};
template <class T>
__device__ T pointee(T*);

// That first instantiation. If it is run too, it copies out the functions that `reduce` is given.
template <class Reducers>
struct Probe {
  enum : bool { kIsLast = false };
  enum : int { kNumber = -1 };
  Reducers* reducers;

  __device__ bool has_element() const { return false; }

  template <int N, class Reducer>
  __device__ auto take(const Reducer& reducer) const {
    static_assert(sizeof(DefineReducer<N, Reducer>) != 0 &&
                  sizeof reducer <= sizeof reducers->slots[N]);
    memcpy(reducers->slots[N], &reducer, sizeof reducer);
    return decltype(reducer.result(reducer.identity(), 0))();
  }
};

// An expression's reducers, for combining states outside it.
template <class Element>
struct Reducers {
  alignas(32) u64 slots[Element::kReductions][12];

  __device__ Reducers() {
    if constexpr (Element::kHasFunctions) Element::probe(Probe<Reducers>{this});
  }

  template <int N>
  __device__ const auto& get() const {
    using Probed = decltype(Element::probe(Probe<Reducers>()));
    return *reinterpret_cast<decltype(reducer_of(ReducerTag<N + 0 * sizeof(Probed*)>(), 0))>(
        const_cast<u64*>(slots[N]));
  }

  // Calls `visit` with the Number and the reducer of each reduction in a pass.
  template <int Pass, class Visit>
  __device__ __forceinline__ void in_pass(Visit visit) const {
    for_each(MakeSequence<Element::kReductions>(), [&](auto n) {
      if constexpr (Element::pass_of(n.kValue) == Pass) visit(n, get<n.kValue>());
    });
  }
};

template <class Element, int N>
struct StateSlot {
  decltype(pointee<Reducers<Element>>(nullptr).template get<N>().identity()) value;
};
template <class Element, int N>
struct ResultSlot {
  decltype(pointee<Reducers<Element>>(nullptr).template get<N>().result({}, 0)) value;
};

// A state, or a result, for each reduction.
template <template <class, int> class Slot, class Element, int... N>
struct Slots : Slot<Element, N>... {
  template <int I>
  __device__ auto& operator[](Number<I>) {
    return Slot<Element, I>::value;
  }
  template <int I>
  __device__ const auto& operator[](Number<I>) const {
    return Slot<Element, I>::value;
  }

  static constexpr __device__ int largest() {
    int bytes = 0;
    ((bytes = bytes > int(sizeof(Slot<Element, N>)) ? bytes : sizeof(Slot<Element, N>)), ...);
    return bytes;
  }
};
template <template <class, int> class Slot, class Element, int... N>
__device__ Slots<Slot, Element, N...> slots_of(Sequence<N...>);
template <class Element>
using States = decltype(slots_of<StateSlot, Element>(MakeSequence<Element::kReductions>()));
template <class Element>
using Results = decltype(slots_of<ResultSlot, Element>(MakeSequence<Element::kReductions>()));

// What the expression is given in one pass, for one element. A struct that the expression declares
// is another type in each pass, so states are copied as bytes.
template <class Element, int PassNumber, bool MayBeEmpty>
struct Pass {
  enum : bool { kIsLast = PassNumber == Element::kPasses };
  const Results<Element>& results;  // Of the row, from earlier passes.
  States<Element>& leaves;          // Of the element, from this one.
  u64 position;
  u64 length;
  enum : int { kNumber = PassNumber };

  // An empty row's outputs are computed from inputs of 0, which must not fail a check.
  __device__ bool has_element() const { return !MayBeEmpty || length != 0; }

  template <int N, class Reducer>
  __device__ __forceinline__ auto take(const Reducer& reducer) const {
    decltype(reducer.result(reducer.identity(), 0)) result{};
    if constexpr (Element::pass_of(N) < PassNumber) {
      if (!has_element()) return reducer.result(reducer.identity(), 0);
      memcpy(&result, &results[Number<N>()], sizeof result);
    } else if constexpr (Element::pass_of(N) == PassNumber) {
      const auto leaf = reducer.leaf(position);
      memcpy(&leaves[Number<N>()], &leaf, sizeof leaf);
    }
    return result;
  }
};

// Runs a pass on one element. If a failed check ends it early, its leaves are the identities.
template <int PassNumber, bool MayBeEmpty = false, class Element, class... Values>
__device__ __forceinline__ States<Element> run_pass(const Reducers<Element>& reducers,
                                                    const Results<Element>& results, u64 position,
                                                    u64 length, Values&&... values) {
  States<Element> leaves;
  reducers.template in_pass<PassNumber>(
      [&](auto n, const auto& reducer) { leaves[n] = reducer.identity(); });
  Element::apply(Pass<Element, PassNumber, MayBeEmpty>{results, leaves, position, length},
                 values...);
  return leaves;
}

// An output with one element for each row, which gets what the row's first element assigns.
template <class Output>
struct ReducedOutput : Output {};

template <class Output, class Vector, int... I>
__device__ void store(const ReducedOutput<Output>& output, const Vector& vector, Sequence<I...>) {
  if (!vector.starts_row()) return;
  store(static_cast<const Output&>(output), vector,
        MakeSequence < Vector::kAcrossRows ? sizeof...(I) : 1 > ());
}

}  // namespace kgen
