// The encodings of numbers.
#pragma once

#include "templates/numeric/maths.cuh"

namespace kgen::language {

//: private Bits
template <int kBytes>
__device__ auto unsigned_value() {
  static_assert(kBytes <= 8, "no integer holds the bits of a c128: take its parts one by one");
  if constexpr (kBytes == 1) {
    return u8();
  } else if constexpr (kBytes == 2) {
    return u16();
  } else if constexpr (kBytes == 4) {
    return u32();
  } else {
    return u64();
  }
}

// The unsigned integer of a dtype's size.
template <class Dtype>
using Bits = decltype(unsigned_value<sizeof(Dtype)>());

//: bits_of
// Unlike a cast, it keeps a NaN's sign and payload, and e5m2's infinities.
template <class Dtype, class T>
__device__ Bits<Dtype> bits_of(T x) {
  if constexpr (sizeof(Dtype) < sizeof(Read<Dtype>) && kind_of<T>() == kFloat) {
    constexpr int kWidth = 8 * sizeof(Dtype), kFraction = fraction_bits(Dtype());
    constexpr bool kHasInfinity = kWidth - 1 - kFraction != 4;
    constexpr u32 kSign = 1u << (kWidth - 1), kFractionMask = (1u << kFraction) - 1;
    const u32 word = bit_cast<u32>(round_to_odd(x));
    const u32 sign = word >> 31 ? kSign : 0, magnitude = word & 0x7fffffff;
    if (magnitude >= 0x7f800000 + !kHasInfinity) {
      u32 payload = kHasInfinity ? word >> (23 - kFraction) & kFractionMask : kFractionMask;
      if (payload == 0 && magnitude > 0x7f800000) payload = 1u << (kFraction - 1);
      return Bits<Dtype>(sign | (kSign - 1 - kFractionMask) | payload);
    }
  }
  return bit_cast<Bits<Dtype>>(convert<Dtype>(x));
}

//: from_bits
template <class Dtype, class T>
__device__ Read<Dtype> from_bits(T bits) {
  static_assert(kind_of<T>() < kFloat, "from_bits takes an integer");
  if constexpr (sizeof(Dtype) < sizeof(Read<Dtype>)) {
    return read_with_payload(Dtype{Bits<Dtype>(bits)});
  } else if constexpr (kind_of<Dtype>() == kBool) {
    return u8(bits) != 0;
  } else {
    return bit_cast<Dtype>(Bits<Dtype>(bits));
  }
}

//: nextafter_in
// nextafter in a given dtype. In f16, a step of one f32 ulp would round back to the same value.
template <class Dtype, class A, class B>
__device__ Read<Dtype> nextafter_in(A from, B toward) {
  static_assert(kind_of<Read<Dtype>>() == kFloat, "nextafter_in takes a float dtype");
  const Dtype stored = convert<Dtype>(from);
  const Read<Dtype> x = read(stored), y = cast<Dtype>(toward);
  if (x == y) return y;
  if (x != x || y != y) return x + y;
  const u64 least = u64(y < 0) << (8 * sizeof(Dtype) - 1) | 1;
  const u64 next = bit_cast<Bits<Dtype>>(stored) + u64((y > x) == (x > 0) ? 1 : -1);
  return read(bit_cast<Dtype>(Bits<Dtype>(x == 0 ? least : next)));
}

//: fpclassify isnormal
template <class T>
__device__ int fpclassify(T x) {
  const auto size = fabs(x);
  if (x != x) return FP_NAN;
  if (size == INFINITY) return FP_INFINITE;
  if (size == 0) return FP_ZERO;
  return size < (sizeof size == 4 ? FLT_MIN : DBL_MIN) ? FP_SUBNORMAL : FP_NORMAL;
}

template <class T>
__device__ bool isnormal(T x) {
  return fpclassify(x) == FP_NORMAL;
}

//:
}  // namespace kgen::language
