// How a thread reads and writes its operands.
//
// A thread works on vectors of `Traversal::kWidth` consecutive positions. It first calls `fetch` on
// each operand for up to `Traversal::kUnroll` vectors, so that all those loads are in flight
// together, and then takes their values with `element`. A tail element, which is in no whole
// vector, skips `fetch`: given `kNotFetched`, `element` reads it straight from memory.
#pragma once

#include "templates/access/offsets.cuh"
#include "templates/access/pack.cuh"

namespace kgen {

enum { kNotFetched = -1 };

// A scalar among the kernel's arguments, which are padded to 8 bytes.
template <class T>
struct Argument {
  u64 words[(sizeof(T) + 7) / 8];

  __device__ T get() const {
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
};

// An input that is the same everywhere.
template <class T>
struct Uniform {
  T value;

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}
  template <class Vector>
  __device__ T element(int, const Vector&, int) const {
    return value;
  }
};

// An array that is read. `Load` fetches one vector of it, and holds that in registers.
template <class Traversal, class T, template <class, int> class Load, class Map,
          bool Reversed = false>
struct InputArray {
  const T* data;
  Map map;
  Load<T, Traversal::kWidth> fetched[Traversal::kUnroll];

  template <class Vector>
  __device__ void fetch(int number, const Vector& vector) {
    fetched[number].fetch(data - (Reversed ? Traversal::kWidth - 1 : 0), map, vector);
  }

  template <class Vector>
  __device__ T element(int number, const Vector& vector, int i) const {
    if (number == kNotFetched) return data[vector.offset(map)];
    return fetched[number].get(Reversed ? Traversal::kWidth - 1 - i : i);
  }
};

// The elements are contiguous and aligned to their total size, so they move in one access.
template <class T, int Width>
struct Aligned : Pack<T, Width> {
  enum : bool { kPacked = true };

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    *this = *reinterpret_cast<const Aligned*>(data + vector.offset(map));
  }
  __device__ void assign(const Pack<T, Width>& pack) { *this = {pack}; }
};

// The elements may be anywhere.
template <class T, int Width>
struct Scattered {
  enum : bool { kPacked = false };
  T values[Width];

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
#pragma unroll
    for (int i = 0; i < Width; ++i) values[i] = data[vector.offset(map, i)];
  }
  __device__ T get(int i) const {
    return values[i];
  }
};

// One element is broadcast along the vector.
template <class T, int Width>
struct Repeated {
  T value;

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    value = data[vector.offset(map)];
  }
  __device__ T get(int) const { return value; }
};

// An array that is written. `Store` is Aligned or Scattered.
template <class Traversal, class T, template <class, int> class Store, class Map>
struct OutputArray {
  T* data;
  Map map;
  Slot<T> slots[Traversal::kWidth];

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}
  template <class Vector>
  __device__ Slot<T>& element(int, const Vector&, int i) {
    slots[i].assigned = false;
    return slots[i];
  }
};

// Writes what the expression assigned to the given elements. Inputs have nothing to write.
template <class Operand, class Vector, int... I>
__device__ void store(const Operand&, const Vector&, Sequence<I...>) {}

template <class Traversal, class T, template <class, int> class Store, class Map, class Vector,
          int... I>
__device__ void store(const OutputArray<Traversal, T, Store, Map>& output, const Vector& vector,
                      Sequence<I...>) {
  const Slot<T>* const slots = output.slots;
  if constexpr (Store<T, Traversal::kWidth>::kPacked && sizeof...(I) > 1) {
    T* const first = output.data + vector.offset(output.map);
    // The compiler folds this test away, unless the expression assigns under a branch.
    if ((slots[I].assigned & ...)) {
      Pack<T, Traversal::kWidth> pack{};
      (pack.set(I, slots[I].value), ...);
      *reinterpret_cast<Pack<T, Traversal::kWidth>*>(first) = pack;
    } else {
      ((slots[I].assigned ? void(first[I] = slots[I].value) : void()), ...);
    }
  } else {
    ((slots[I].assigned ? void(output.data[vector.offset(output.map, I)] = slots[I].value)
                        : void()),
     ...);
  }
}

// For an input that may guard the use of an indexed operand; see indexed.cuh.
template <class Operand>
struct IsGuard {
  enum : bool { kValue = false };
};
template <class Element, class Vector, int... I, class... Operands>
__device__ void compute_guarded(int, const Vector&, Sequence<I...>, Operands&...);

// Computes and stores a vector that has been fetched.
template <class Element, class Vector, int... I, class... Operands>
__device__ __forceinline__ void compute_vector(int number, const Vector& vector,
                                               Sequence<I...> elements, Operands&... operands) {
  if constexpr ((IsGuard<Operands>::kValue || ...)) {
    compute_guarded<Element>(number, vector, elements, operands...);
  } else {
#pragma unroll
    for (int i = 0; i < int(sizeof...(I)); ++i)
      Element::apply(operands.element(number, vector, i)...);
    (store(operands, vector, elements), ...);
  }
}

// Reads, computes and stores only the element at a vector's first position.
template <class Element, class Vector, class... Operands>
__device__ __forceinline__ void compute_tail(const Vector& vector, Operands&... operands) {
  Element::apply(operands.element(kNotFetched, vector, 0)...);
  (store(operands, vector, Sequence<0>()), ...);
}

}  // namespace kgen
