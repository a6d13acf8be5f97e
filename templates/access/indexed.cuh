// Operands that the expression subscripts. The axes that are not subscripted are an ordinary view,
// so an element lies at that view's offset plus the subscripts' own.
//
// The subscripts are known only inside the expression, which runs element by element. Yet a row
// must move in whole vectors. So a vector's first element loads all of it, and the others take
// their part if they have the same subscripts. The compiler can usually see that, and drops the
// test.
#pragma once

#include "templates/access/element_index.cuh"
#include "templates/access/operands.cuh"

namespace kgen {

// The operand's own axes, and whether this thread has left them. That is reported only when the
// kernel ends, which keeps branches out from between the loads. With `Unused`, the call's rows are
// empty and so is this operand: the expression runs on made-up subscripts, which mean nothing.
template <class IndexType, int Subscripts, bool Unused = false>
struct OwnAxes {
  using Index = IndexType;
  enum : int { kSubscripts = Subscripts, kUnused = Unused };

  const Index* all_extents;  // Only those that are subscripted, unless `extent` is used.
  Index rank;
  CheckReport report;
  u32 operand;
  bool failed = false;
  // Copies, since the compiler cannot tell that two loads of an argument give the same value.
  Index extents[Subscripts];
  Index strides[Subscripts];

  __device__ __forceinline__ OwnAxes(const Index* own_extents, const Index* own_strides, Index rank,
                                     CheckReport report, u32 operand)
      : all_extents(own_extents), rank(rank), report(report), operand(operand) {
#pragma unroll
    for (int axis = 0; axis < Subscripts; ++axis) {
      extents[axis] = own_extents[axis];
      strides[axis] = own_strides[axis];
    }
  }

  __device__ ~OwnAxes() {
    if (failed && !Unused) report.fail_in(operand);
  }
};

// One element's way to an operand: the `Array` of templates/numeric/subscripts.cuh.
template <class Operand, class Vector>
struct ElementArray {
  using Index = typename Operand::Index;
  using Stored = typename Operand::Stored;
  enum : int { kSubscripts = decltype(Operand::axes)::kSubscripts };

  Operand& operand;
  int number;
  const Vector& vector;
  int i;

  __device__ i64 rank() const { return operand.axes.rank; }
  __device__ Index extent(i64 axis) const {
    return axis == 0 ? bound(0) : operand.axes.all_extents[axis];
  }
  __device__ Index bound(int axis) const { return operand.axes.extents[axis]; }
  __device__ Index stride(int axis) const { return operand.axes.strides[axis]; }
  __device__ void check(bool valid) const { operand.axes.failed |= !valid; }

  __device__ __forceinline__ Stored load(Index offset, bool valid) const {
    return operand.load(number, vector, i, offset, valid);
  }
  __device__ __forceinline__ void write(Index offset, Stored value, bool assigns, bool adds) const {
    operand.write(vector, i, {offset, value, assigns, adds});
  }
};

// An element's first `Depth` reads go through vectors, which `Load` fetches and holds. Any later
// ones go straight to memory.
template <class Traversal, class T, template <class, int> class Load, class Map, class Axes,
          int Depth, bool Reversed = false>
struct IndexedInputArray {
  using Index = typename Axes::Index;
  using Stored = T;
  enum : int { kWidth = Traversal::kWidth };

  struct Held {
    Index offset;  // Of the subscripts.
    bool valid;
    Load<T, kWidth> elements;  // Zero unless the subscripts are valid.
  };

  const T* data;
  Map map;
  Axes axes;
  Held held[Depth > 0 ? Depth : 1];
  int held_number;  // Of the vector that they belong to.
  int reads;        // By this element so far.

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}

  template <class Vector>
  __device__ __forceinline__ auto element(int number, const Vector& vector, int i) {
    reads = 0;
    if (i == 0) {
      held_number = number;
#pragma unroll
      for (Held& one : held) one = {};
    }
    return ElementArray<IndexedInputArray, Vector>{*this, number, vector, i};
  }

  // `held` gets only constant subscripts, so that it stays in registers.
  template <class Vector>
  __device__ __forceinline__ T load(int number, const Vector& vector, int i, Index offset,
                                    bool valid) {
    const int read = reads++;
#pragma unroll
    for (int n = 0; n < Depth; ++n) {
      if (n != read || number == kNotFetched || number != held_number) continue;
      Held& own = held[n];
      if (i == 0) {
        own.offset = offset;
        own.valid = valid;
        if (valid)
          own.elements.fetch(data + as_signed(offset) - (Reversed ? kWidth - 1 : 0), map, vector);
      }
      if (own.offset == offset && own.valid == valid)
        return own.elements.get(Reversed ? kWidth - 1 - i : i);
    }
    return valid && !Axes::kUnused ? data[as_signed(Index(vector.offset(map, i)) + offset)] : T();
  }
};

// A signed subscript that a whole vector shares, and that the expression may test, as in
// `if (slot >= 0)`. NVRTC would repeat that branch for each element, with the bounds check
// inside it. So the vector is compiled once for each sign, and the test folds away in both.
template <class Input>
struct Guard : Input {};

template <class Input>
struct IsGuard<Guard<Input>> {
  enum : bool { kValue = true };
};

template <class Operand>
__device__ Operand& unguarded(Operand& operand) {
  return operand;
}
template <class Input>
__device__ Input& unguarded(Guard<Input>& guard) {
  return guard;
}

template <class Operand, class Vector>
__device__ bool is_negative_guard(Operand& operand, int number, const Vector& vector) {
  if constexpr (IsGuard<Operand>::kValue) {
    return operand.element(number, vector, 0) < 0;
  } else {
    return false;
  }
}

template <class Element, class Vector, int... I, class... Operands>
__device__ __forceinline__ void compute_guarded(int number, const Vector& vector,
                                                Sequence<I...> elements, Operands&... operands) {
  if ((is_negative_guard(operands, number, vector) | ...)) {
    asm volatile("");  // Keeps the copies from being merged again.
    compute_vector<Element>(number, vector, elements, unguarded(operands)...);
  } else {
    compute_vector<Element>(number, vector, elements, unguarded(operands)...);
  }
}

}  // namespace kgen
