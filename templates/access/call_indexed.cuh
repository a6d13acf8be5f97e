// How indexed operands reach an expression that is called; see call.cuh. The callee gets a copy of
// the operand for one position alone. It reads straight from memory, and returns its writes, which
// can then still join those of their vector.
#pragma once

#include "templates/access/call.cuh"
#include "templates/access/indexed.cuh"

namespace kgen {

template <class Traversal, class T, template <class, int> class Store, class Map, class Axes,
          int Depth>
struct IndexedOutputArray;

// The copy's traversal, and its only vector.
struct OnePosition {
  enum : int { kWidth = 1 };

  __device__ i32 offset(Fixed, int = 0) const { return 0; }
};

// As OwnAxes, but it leaves the report to them.
template <class Axes>
struct CopiedAxes {
  using Index = typename Axes::Index;
  enum : int { kSubscripts = Axes::kSubscripts, kUnused = Axes::kUnused };

  const Index* all_extents;
  Index rank;
  bool failed = false;
  Index extents[kSubscripts];
  Index strides[kSubscripts];

  __device__ CopiedAxes(const Axes& axes) : all_extents(axes.all_extents), rank(axes.rank) {
#pragma unroll
    for (int axis = 0; axis < kSubscripts; ++axis) {
      extents[axis] = axes.extents[axis];
      strides[axis] = axes.strides[axis];
    }
  }
};

template <class Copy>
struct IndexedCarrier {
  Copy copy;
  OnePosition position;

  template <class Array>
  __device__ IndexedCarrier(const Array& array)
      : copy{array.operand.data + array.vector.offset(array.operand.map, array.i),
             {},
             array.operand.axes} {}
  __device__ auto argument() { return copy.element(kNotFetched, position, 0); }
};

template <class Traversal, class T, template <class, int> class Load, class Map, class Axes,
          int Depth, bool Reversed, class Vector, bool Stores>
struct Carrier<
    ElementArray<IndexedInputArray<Traversal, T, Load, Map, Axes, Depth, Reversed>, Vector>, Stores>
    : IndexedCarrier<IndexedInputArray<OnePosition, T, Scattered, Fixed, CopiedAxes<Axes>, 0>> {
  template <class Array>
  __device__ Carrier(const Array& array) : Carrier::IndexedCarrier(array) {}
  __device__ bool result() const { return this->copy.axes.failed; }
  template <class Array>
  static __device__ void deliver(const Array& array, bool failed) {
    array.check(!failed);
  }
};

template <class Traversal, class T, template <class, int> class Store, class Map, class Axes,
          int Depth, class Vector, bool Stores>
struct Carrier<ElementArray<IndexedOutputArray<Traversal, T, Store, Map, Axes, Depth>, Vector>,
               Stores>
    : IndexedCarrier<
          IndexedOutputArray<OnePosition, T, Scattered, Fixed, CopiedAxes<Axes>, Depth>> {
  template <class Array>
  __device__ Carrier(const Array& array) : Carrier::IndexedCarrier(array) {}
  __device__ auto result() const { return this->copy; }
  template <class Array, class Copy>
  static __device__ void deliver(const Array& array, const Copy& copy) {
    array.check(!copy.axes.failed);
#pragma unroll
    for (int n = 0; n < Depth; ++n) {
      const auto& write = copy.waiting[n][0];
      array.operand.waiting[n][array.i] = {write.offset, write.value, write.assigns, write.adds};
    }
  }
};

}  // namespace kgen
