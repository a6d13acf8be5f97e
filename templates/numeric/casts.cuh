// Conversions between dtypes. A `portable_` function does in C++ what a PTX instruction does.
#pragma once

#include "templates/numeric/formats.cuh"

namespace kgen {

//: portable_saturate
template <class To, class From>
__device__ To portable_saturate(From x) {
  constexpr u64 kMax = ~0ull >> (64 - 8 * sizeof(To) + (kind_of<To>() == kSigned));
  constexpr From kPastMax = 2 * From(kMax / 2 + 1);
  constexpr From kMin = kind_of<To>() == kSigned ? -kPastMax : 0;
  if (x != x) return 0;
  if (x >= kPastMax) return To(kMax);
  return To(x < kMin ? kMin : x);
}

//: saturate with cast bits_of integer_output
// Float to integer: toward zero, saturating, and 0 for NaN.
template <class To, class From>
__device__ void saturate(To& to, From x) {
#ifdef __CUDA_ARCH__
#define KGEN_CVT(type, result)                                 \
  if constexpr (sizeof(From) == 4) {                           \
    asm("cvt.rzi.sat." type ".f32 %0, %1;" : result : "f"(x)); \
  } else {                                                     \
    asm("cvt.rzi.sat." type ".f64 %0, %1;" : result : "d"(x)); \
  }
  constexpr int kBits = (kind_of<To>() == kSigned ? -8 : 8) * int(sizeof(To));
  u32 word = 0;
  u64 wide = 0;
  if constexpr (kBits == -8) KGEN_CVT("s8", "=r"(word))
  if constexpr (kBits == 8) KGEN_CVT("u8", "=r"(word))
  if constexpr (kBits == -16) KGEN_CVT("s16", "=r"(word))
  if constexpr (kBits == 16) KGEN_CVT("u16", "=r"(word))
  if constexpr (kBits == -32) KGEN_CVT("s32", "=r"(word))
  if constexpr (kBits == 32) KGEN_CVT("u32", "=r"(word))
  if constexpr (kBits == -64) KGEN_CVT("s64", "=l"(wide))
  if constexpr (kBits == 64) KGEN_CVT("u64", "=l"(wide))
#undef KGEN_CVT
  // From f64 or to a 64-bit integer, `cvt` turns NaN into 0x80...0, not 0.
  to = sizeof(To) == 8 ? To(wide) : To(word);
  if ((sizeof(From) == 8 || sizeof(To) == 8) && x != x) to = 0;
#else
  to = portable_saturate<To>(x);
#endif
}

//: portable_round_to_odd
template <class T>
__device__ float portable_round_to_odd(T x) {
  if constexpr (kind_of<T>() != kFloat && sizeof(T) == 8) {
    // Fold the low 11 bits into a sticky bit, so that the conversion to double is exact.
    const bool minus = kind_of<T>() == kSigned && i64(x) < 0;
    u64 magnitude = minus ? -u64(x) : u64(x);
    if (magnitude >> 53 && magnitude & 0x7ff) magnitude = (magnitude & ~0x7ffull) | 0x800;
    return portable_round_to_odd(minus ? -double(magnitude) : double(magnitude));
  } else {
    const double exact = x;
    const float nearest = float(exact);
    if (!(nearest < exact || nearest > exact)) return nearest;
    const bool rounded_away = (nearest > exact) == (exact > 0);
    return bit_cast<float>((bit_cast<u32>(nearest) - rounded_away) | 1);
  }
}

//: round_to_odd
// Converts to f32, rounding an inexact value to the neighbour whose last bit is 1. That avoids
// double rounding: narrowing the result to 16 or 8 bits equals rounding the original value once.
template <class T>
__device__ float round_to_odd(T x) {
  if constexpr (sizeof(T) < 4 || (kind_of<T>() == kFloat && sizeof(T) == 4)) {
    return float(x);
  } else {
#ifdef __CUDA_ARCH__
    float down, up;
    if constexpr (kind_of<T>() == kFloat) {
      down = __double2float_rd(x), up = __double2float_ru(x);
    } else if constexpr (kind_of<T>() == kSigned) {
      down = __ll2float_rd(x), up = __ll2float_ru(x);
    } else {
      down = __ull2float_rd(x), up = __ull2float_ru(x);
    }
    return bit_cast<u32>(down) & 1 ? down : up;
#else
    return portable_round_to_odd(x);
#endif
  }
}

//: portable_encode
// Rounds to nearest even in a format with the given fields. `kOverflow` is the code for a value
// that is too large: infinity, or the largest finite value to saturate.
template <int kExponentBits, int kFractionBits, u32 kOverflow>
__device__ u32 portable_encode(float x) {
  constexpr u32 kSign = 1u << (kExponentBits + kFractionBits);
  constexpr u32 kRebias = 128 - (1u << (kExponentBits - 1));
  constexpr int kDropped = 23 - kFractionBits;
  const u32 magnitude = bit_cast<u32>(x) & 0x7fffffff;
  if (magnitude > 0x7f800000) return kSign - 1;
  u32 code;
  if (kRebias > 0 && magnitude < (kRebias + 1) << 23) {
    // A subnormal result: adding a float whose ulp is the format's least subnormal rounds it.
    constexpr u32 kMagic = (kRebias + 1 + kDropped) << 23;
    code = bit_cast<u32>(bit_cast<float>(magnitude) + bit_cast<float>(kMagic)) - kMagic;
  } else {
    const u32 half = (1u << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
    code = (magnitude - (kRebias << 23) + half) >> kDropped;
  }
  return (code < kOverflow ? code : kOverflow) | (bit_cast<u32>(x) >> 31 ? kSign : 0);
}

//: assign
// Converts a real number to the dtype of `to`.
template <class To, class From>
__device__ void assign(To& to, From x) {
  if constexpr (kind_of<From>() == kFloat &&
                (kind_of<To>() == kSigned || kind_of<To>() == kUnsigned)) {
    saturate(to, x);
  } else {
    to = To(x);
  }
}

//: assign with bool8
template <class From>
__device__ void assign(bool8& to, From x) {
  to.bits = bool(x);
}

//: assign with f16
template <class From>
__device__ void assign(f16& to, From x) {
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(round_to_odd(x)));
#else
  to.bits = u16(portable_encode<5, 10, 0x7c00>(round_to_odd(x)));
#endif
}

//: assign with bf16
template <class From>
__device__ void assign(bf16& to, From x) {
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(round_to_odd(x)));
#else
  to.bits = u16(portable_encode<8, 7, 0x7f80>(round_to_odd(x)));
#endif
}

//: assign with f8e4m3
template <class From>
__device__ void assign(f8e4m3& to, From x) {
#if __CUDA_ARCH__ >= KGEN_FP8_ARCH
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(round_to_odd(x)));
  to.bits = u8(pair);
#else
  to.bits = u8(portable_encode<4, 3, 0x7e>(round_to_odd(x)));
#endif
}

//: assign with f8e5m2
template <class From>
__device__ void assign(f8e5m2& to, From x) {
#if __CUDA_ARCH__ >= KGEN_FP8_ARCH
  u16 pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(round_to_odd(x)));
  to.bits = u8(pair);
#else
  to.bits = u8(portable_encode<5, 2, 0x7b>(round_to_odd(x)));
#endif
}

//: convert
template <class To, class From>
__device__ To convert(From x) {
  To result;
  if constexpr (kind_of<From>() == kComplex) {
    assign_complex(result, x);
  } else {
    assign(result, x);
  }
  return result;
}

//: Read
template <class T>
using Read = decltype(read(T()));

//: Output
// An output's type in an expression. It converts on assignment, and cannot be read.
template <class T>
struct Output {
  Slot<T>& slot;

  template <class From = Read<T>>
  __device__ Read<T> operator=(From x) const {
    slot.value = convert<T>(x);
    slot.assigned = true;
    return read(slot.value);
  }

  // For these two alone, GCC's own error would not name this type, which kgen's advice depends on.
  __device__ void operator++(int) const { static_assert(!sizeof(T), "kgen::Output<T> is read"); }
  __device__ void operator--(int) const { static_assert(!sizeof(T), "kgen::Output<T> is read"); }
};

//:
}  // namespace kgen
