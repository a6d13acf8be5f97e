// Outputs that the expression subscripts. Writes wait until a vector has been computed, and become
// one store or one atomic addition if their subscripts are equal.
#pragma once

#include "templates/access/indexed.cuh"
#include "templates/numeric/atomics.cuh"

namespace kgen {

// Each element can have `Depth` writes waiting. If it makes more, those go out one by one. `Store`
// is Aligned or Scattered.
template <class Traversal, class T, template <class, int> class Store, class Map, class Axes,
          int Depth>
struct IndexedOutputArray {
  using Index = typename Axes::Index;
  using Stored = T;
  enum : int { kWidth = Traversal::kWidth };

  struct Write {
    Index offset;  // Of the subscripts.
    T value;
    bool assigns;
    bool adds;
  };

  T* data;
  Map map;
  Axes axes;
  Write waiting[Depth][kWidth];
  int writes;  // That this element has waiting.

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}

  template <class Vector>
  __device__ __forceinline__ auto element(int number, const Vector& vector, int i) {
    forget(i);
    return ElementArray<IndexedOutputArray, Vector>{*this, number, vector, i};
  }

  __device__ __forceinline__ void forget(int i) {
    writes = 0;
#pragma unroll
    for (int n = 0; n < Depth; ++n) waiting[n][i] = {};
  }

  // `waiting` gets only constant subscripts, so that it stays in registers.
  template <class Vector>
  __device__ __forceinline__ void write(const Vector& vector, int i, const Write& next) {
    if (writes == Depth) {
#pragma unroll
      for (int n = 0; n < Depth; ++n) store_one(waiting[n][i], vector, i);
      forget(i);
    }
#pragma unroll
    for (int n = 0; n < Depth; ++n) {
      if (n == writes) waiting[n][i] = next;
    }
    ++writes;
  }

  template <class Vector>
  __device__ __forceinline__ void store_one(const Write& one, const Vector& vector, int i) const {
    const auto offset = as_signed(Index(vector.offset(map, i)) + one.offset);
    if (one.adds) atomic_add(data + offset, one.value);
    if (!one.assigns) return;
    Pack<T, 1> whole{};  // In one store, even if it is complex.
    whole.set(0, one.value);
    *reinterpret_cast<Pack<T, 1>*>(data + offset) = whole;
  }

  template <class Vector, int... I>
  __device__ __forceinline__ void store_vector(const Write* each, const Vector& vector,
                                               Sequence<I...>) const {
    if constexpr (Store<T, kWidth>::kPacked && sizeof...(I) > 1) {
      // The compiler folds these tests away if it can see that the subscripts are the same.
      const bool assigns = (each[I].assigns & ...);
      const bool adds = (each[I].adds & ...);
      if (((each[I].offset == each[0].offset) & ...) & (assigns | adds)) {
        T* const first = data + as_signed(Index(vector.offset(map)) + each[0].offset);
        Pack<T, kWidth> pack{};
        (pack.set(I, each[I].value), ...);
        if (assigns) {
          *reinterpret_cast<Pack<T, kWidth>*>(first) = pack;
        } else if (!atomic_add_words<sizeof pack / 4>(first, pack.words)) {
          (atomic_add(first + I, each[I].value), ...);
        }
        return;
      }
    }
    (store_one(each[I], vector, I), ...);
  }
};

template <class Traversal, class T, template <class, int> class Store, class Map, class Axes,
          int Depth, class Vector, int... I>
__device__ __forceinline__ void store(
    const IndexedOutputArray<Traversal, T, Store, Map, Axes, Depth>& output, const Vector& vector,
    Sequence<I...> elements) {
#pragma unroll
  for (int n = 0; n < Depth; ++n) output.store_vector(output.waiting[n], vector, elements);
}

}  // namespace kgen
