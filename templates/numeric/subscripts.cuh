// What an indexed operand is in an expression. Each wraps an `Array`, which knows the element that
// is being computed and does the loads or stores; see templates/access/indexed.cuh.
#pragma once

#include "templates/numeric/casts.cuh"

namespace kgen {

//: Indexed
// The operand after `Given` of its subscripts. After the last, `Array::at` gives the element. With
// `Reports`, a subscript that is out of range is a failed check.
template <class Array, bool Reports, int Given = 0>
struct Indexed {
  Array array;
  typename Array::Index offset = 0;
  bool in_range = true;

  template <class Integer>
  __device__ __forceinline__ auto operator[](Integer subscript) const {
    static_assert(kind_of<decltype(+subscript)>() < kFloat, "a subscript must be an integer");
    using Index = typename Array::Index;
    // A negative subscript wraps round to a large one.
    const bool valid = in_range & (u64(subscript) < u64(array.bound(Given)));
    const Index sum = offset + Index(subscript) * array.stride(Given);
    if constexpr (Given + 1 < Array::kSubscripts) {
      return Indexed<Array, Reports, Given + 1>{array, sum, valid};
    } else {
      if constexpr (Reports) array.check(valid);
      return array.at(sum, valid);
    }
  }

  // A negative axis counts from the end. One that the operand lacks is a failed check.
  __device__ __forceinline__ i64 extent(i64 axis) const {
    static_assert(Given == 0, "extent() follows the operand's name, before any subscript");
    const i64 rank = array.rank();
    const bool valid = axis >= -rank && axis < rank;
    if constexpr (Reports) array.check(valid);
    return valid ? array.extent(axis < 0 ? axis + rank : axis) : 0;
  }
};

//: indexed_input
template <class Array, class Widen>
struct ReadArray : Array {
  Widen widen;

  __device__ __forceinline__ auto at(typename Array::Index offset, bool valid) const {
    return widen(Array::load(offset, valid));
  }
};

// `widen` turns a stored element into what the expression reads.
template <bool Reports, class Array, class Widen>
__device__ __forceinline__ auto indexed_input(const Array& array, Widen widen) {
  return Indexed<ReadArray<Array, Widen>, Reports>{{array, widen}};
}

//: indexed_output
// One element of an indexed output. It converts as an Output does, and cannot be read either.
template <class Array>
struct IndexedOutput {
  using T = typename Array::Stored;
  Array array;
  typename Array::Index offset;
  bool valid;

  template <class From = Read<T>>
  __device__ __forceinline__ Read<T> operator=(From x) const {
    const T value = convert<T>(x);
    array.write(offset, value, /*assigns=*/valid, /*adds=*/false);
    return read(value);
  }

  template <class From>
  __device__ __forceinline__ void operator+=(From x) const {
    array.write(offset, convert<T>(x), /*assigns=*/false, /*adds=*/valid);
  }

  // `y[i] = y[j]` would copy the object and write nothing. Not all compilers' own errors for these
  // would name this type, which kgen's advice depends on.
  __device__ void operator=(const IndexedOutput&) const {
    static_assert(!sizeof(T), "kgen::IndexedOutput<T> is read");
  }
  __device__ void operator++(int) const {
    static_assert(!sizeof(T), "kgen::IndexedOutput<T> is read");
  }
};

template <class Array>
struct WrittenArray : Array {
  __device__ __forceinline__ auto at(typename Array::Index offset, bool valid) const {
    return IndexedOutput<Array>{*this, offset, valid};
  }
};

template <class Array>
__device__ __forceinline__ auto indexed_output(const Array& array) {
  return Indexed<WrittenArray<Array>, true>{{array}};
}

//: NoArray
// What the expression gets for an indexed input when it is only probed for its reducers.
template <class T, int Subscripts>
struct NoArray {
  using Index = u32;
  enum : int { kSubscripts = Subscripts };

  __device__ i64 rank() const { return 0; }
  __device__ Index extent(i64) const { return 0; }
  __device__ Index bound(int) const { return 0; }
  __device__ Index stride(int) const { return 0; }
  __device__ T load(Index, bool) const { return T(); }
};

//:
}  // namespace kgen
