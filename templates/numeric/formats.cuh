// Storage types for bool, f16, bf16 and fp8, and their widening to the types that C++ computes in.
#pragma once

#include "templates/base.cuh"

namespace kgen {

//: bit_cast
template <class To, class From>
__device__ To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ: use bits_of<D> or from_bits<D>");
  static_assert(__is_trivially_assignable(From&, From), "outputs are write-only");
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

//: Kind kind_of
// In the order of promotion.
enum Kind { kBool, kUnsigned, kSigned, kFloat, kComplex };

// A function, since NVRTC puts a variable template in global memory, which slows module loading.
template <class T>
__device__ constexpr Kind kind_of() {
  if (T(0.5) > T(0)) return T(2) == T(1) ? kBool : kFloat;
  return T(-1) < T(1) ? kSigned : kUnsigned;
}

//: bool8
// Any byte but 0 is true.
struct bool8 {
  u8 bits;
};

//: f16
struct f16 {
  u16 bits;
};

//: bf16
struct bf16 {
  u16 bits;
};

//: f8e4m3
// No infinities; the largest value is 448.
struct f8e4m3 {
  u8 bits;
};

//: f8e5m2
struct f8e5m2 {
  u8 bits;
};

//: KGEN_FP8_ARCH
// The first target with fp8 conversions. NVRTC 12.0 lacks them for sm_89.
#define KGEN_FP8_ARCH (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0 ? 900 : 890)

//: fraction_bits with f16
__device__ constexpr int fraction_bits(f16) {
  return 10;
}

//: fraction_bits with bf16
__device__ constexpr int fraction_bits(bf16) {
  return 7;
}

//: fraction_bits with f8e4m3
__device__ constexpr int fraction_bits(f8e4m3) {
  return 3;
}

//: fraction_bits with f8e5m2
__device__ constexpr int fraction_bits(f8e5m2) {
  return 2;
}

//: portable_decode
// Widens a small float in software. e4m3 has no infinities, and only all ones is NaN.
template <int kExponentBits, int kFractionBits>
__device__ float portable_decode(u32 bits) {
  constexpr u32 kSign = 1u << (kExponentBits + kFractionBits);
  constexpr u32 kBias = (1u << (kExponentBits - 1)) - 1;
  constexpr u32 kFirstSpecial = kSign - (kExponentBits == 4 ? 1 : 1u << kFractionBits);
  const u32 magnitude = bits & (kSign - 1);
  const u32 aligned = magnitude << (23 - kFractionBits);
  float value = bit_cast<float>(aligned + ((127 - kBias) << 23));
  if (magnitude >= kFirstSpecial) value = bit_cast<float>(aligned | 0x7f800000);
  if (magnitude >> kFractionBits == 0) {
    value = float(magnitude) * bit_cast<float>((128 - kBias - kFractionBits) << 23);
  }
  return bits & kSign ? -value : value;
}

//: read
// Widens a stored element to its type in an expression: f16 to float, for example.
template <class T>
__device__ T read(T x) {
  return x;
}

//: read with bool8
__device__ inline bool read(bool8 x) {
  return x.bits != 0;
}

//: read with f16
// From libdevice. The compiler would repeat an `asm`, and all that follows from it, at each use.
extern "C" __device__ float __nv_half2float(u16);
__device__ inline float read(f16 x) {
#ifdef __CUDA_ARCH__
  return __nv_half2float(x.bits);
#else
  return portable_decode<5, 10>(x.bits);
#endif
}

//: read with bf16
__device__ inline float read(bf16 x) {
  return bit_cast<float>(u32(x.bits) << 16);
}

//: read with f8e4m3
__device__ inline float read(f8e4m3 x) {
#if __CUDA_ARCH__ >= KGEN_FP8_ARCH
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16(x.bits)));
  return read(f16{u16(pair)});
#else
  return portable_decode<4, 3>(x.bits);
#endif
}

//: read with f8e5m2
// e5m2 is the upper byte of an f16.
__device__ inline float read(f8e5m2 x) {
  return read(f16{u16(x.bits << 8)});
}

//: read_with_sign
// The conversion instructions drop a NaN's sign, which signbit and copysign can see.
template <class T>
__device__ float read_with_sign(T x) {
  return copysignf(read(x), x.bits >> (8 * sizeof x - 1) ? -1.0f : 1.0f);
}

//: read_with_payload
// They drop its payload too, which bits_of can see.
template <class T>
__device__ float read_with_payload(T x) {
  constexpr int kFraction = fraction_bits(T());
  const float value = read(x);
  if (value == value) return value;
  const u32 sign = u32(x.bits) >> (8 * sizeof x - 1) << 31;
  return bit_cast<float>(sign | 0x7f800000 | (u32(x.bits) << (23 - kFraction) & 0x7fffff));
}

//:
}  // namespace kgen
