// Calls a long or costly expression instead of inlining it for each element, so that it is compiled
// once. The kernel's loads and stores stay as they are.
//
// A reference to a caller's variable would put that variable in local memory. So each argument
// travels by value in a `Carrier`, and what the expression changed is returned by value.
#pragma once

#include "templates/access/element_index.cuh"

namespace kgen {

struct Nothing {};

// For an argument that the expression only reads. The caller constructs a carrier. The callee takes
// `argument` from it and returns `result`, which the caller hands to `deliver`. `Stores` is false
// if the outputs are not wanted, so that the compiler can drop what computes them.
template <class T, bool Stores, class = void>
struct Carrier {
  T value;

  __device__ Carrier(const T& value) : value(value) {}
  __device__ T& argument() { return value; }
  __device__ Nothing result() const { return {}; }
  static __device__ void deliver(const T&, Nothing) {}
};

template <class T>
struct Carrier<Slot<T>, true> {
  Slot<T> slot{};

  __device__ Carrier(const Slot<T>&) {}
  __device__ Slot<T>& argument() { return slot; }
  __device__ Slot<T> result() const { return slot; }
  static __device__ void deliver(Slot<T>& original, Slot<T> result) { original = result; }
};

template <class Map, class Geometry>
__device__ IndexOperand<Fixed, Geometry> without_map(const IndexOperand<Map, Geometry>& operand) {
  return {{}, operand.geometry, operand.report};
}

// For an ElementIndex.
template <class At, bool Stores>
struct Carrier<At, Stores, decltype(void(&At::coord))> {
  using Operand = decltype(without_map(static_cast<At*>(nullptr)->operand));
  using Index = decltype(At::position);
  Operand operand;
  Index position;

  __device__ Carrier(const At& at) : operand(without_map(at.operand)), position(at.position) {}
  __device__ auto argument() const {
    return typename Operand::template ElementIndex<Index>{operand, position};
  }
  __device__ Nothing result() const { return {}; }
  static __device__ void deliver(const At&, Nothing) {}
};

// Whether an argument is a reduction's pass other than the last.
template <class T>
struct IsEarlyPass {
  enum : bool { kValue = false };
};

template <int I, class T>
struct Returned {
  T value;
};

template <class... Each>
struct ReturnedValues : Each... {};

template <int I, class T>
__device__ const T& result_at(const Returned<I, T>& result) {
  return result.value;
}

// A value as whole words, which is how everything crosses the call. ptxas 13.0 has miscompiled a
// call that returned many fields smaller than a word.
template <class T>
struct InWords {
  u32 words[(sizeof(T) + 3) / 4] = {};

  __device__ InWords(const T& value) { memcpy(words, &value, sizeof value); }
  __device__ T get() const {
    union Storage {
      __device__ Storage() {}
      T value;
    } storage;
    memcpy(&storage.value, words, sizeof(T));
    return storage.value;
  }
};

template <class Element, int... I, class... Carriers>
__device__ __forceinline__ auto apply_to_carriers(Carriers... carriers) {
  Element::apply(carriers.argument()...);
  return ReturnedValues<Returned<I, decltype(carriers.result())>...>{{carriers.result()}...};
}

template <class Element, int... I, class... Carriers>
__device__ __attribute__((noinline)) auto called_expression(InWords<Carriers>... carriers) {
  return InWords(apply_to_carriers<Element, I...>(carriers.get()...));
}

// An Element that does what `Inlined` does, by a call.
template <class Inlined>
struct Called : Inlined {
  template <class... Arguments>
  static __device__ __forceinline__ void apply(Arguments&&... arguments) {
    call(MakeSequence<sizeof...(Arguments)>(), arguments...);
  }

  template <int... I, class... T>
  static __device__ __forceinline__ void call(Sequence<I...>, T&... arguments) {
    constexpr bool kStores = !(IsEarlyPass<T>::kValue || ...);
    const auto results = called_expression<Inlined, I...>(
                             InWords<Carrier<T, kStores>>(Carrier<T, kStores>(arguments))...)
                             .get();
    (Carrier<T, kStores>::deliver(arguments, result_at<I>(results)), ...);
  }
};

}  // namespace kgen
