// Lets a vector's elements share Philox evaluations. Four consecutive counters need only one, but
// the compiler can merge them only if it knows that the first is a multiple of 4. That depends on
// the kernel's arguments, so the vector is compiled twice: once with that knowledge, once without.
#pragma once

#include "templates/access/element_index.cuh"
#include "templates/access/operands.cuh"

namespace kgen {

// An IndexOperand for a vector whose indices count up from `first`. They are built in 64 bits from
// quotient and remainder, since NVRTC loses track of the low bits through a sign extension.
template <class Operand, int Width>
struct ConsecutiveIndices {
  const Operand& operand;
  u64 first;

  template <class Vector>
  __device__ auto element(int, const Vector&, int i) const {
    const u64 remainder = Width < 4 ? (first + i) % 4 : i % 4;
    const u64 position = ((first >> 2) + i / 4) << 2 | remainder;
    return typename Operand::template ElementIndex<i64>{operand, i64(position)};
  }
};

// The same operand under another type, which selects the ordinary compute_vector.
template <class Operand>
struct AnyIndices : Operand {};

template <class Element, class Vector, int... I, class Map, class Geometry, class... Operands>
__device__ __forceinline__ void compute_vector(int number, const Vector& vector,
                                               Sequence<I...> elements,
                                               IndexOperand<Map, Geometry>& index,
                                               Operands&... operands) {
  using Operand = IndexOperand<Map, Geometry>;
  constexpr int kLowBits = sizeof...(I) > 2 ? 3 : sizeof...(I) - 1;
  const auto first = vector.offset(index.map) & ~kLowBits;
  if (((vector.offset(index.map, I) == first + I) & ...)) {
    ConsecutiveIndices<Operand, sizeof...(I)> consecutive{index, u64(first)};
    compute_vector<Element>(number, vector, elements, consecutive, operands...);
  } else {
    AnyIndices<Operand> any{index};
    compute_vector<Element>(number, vector, elements, any, operands...);
  }
}

}  // namespace kgen
