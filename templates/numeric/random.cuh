// Counter-based random numbers: each value is a pure function of a seed and a counter.
#pragma once

#include "templates/numeric/bits.cuh"
#include "templates/numeric/functions.cuh"

namespace kgen::language {

//: private philox
struct PhiloxBlock {
  u32 a, b, c, d;
};

// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
__device__ __forceinline__ PhiloxBlock philox(PhiloxBlock x, u32 key_low, u32 key_high) {
#pragma unroll
  for (int step = 0; step < 10; ++step) {
    const u64 first = u64(x.a) * 0xd2511f53u, second = u64(x.c) * 0xcd9e8d57u;
    x = {u32(second >> 32) ^ x.b ^ key_low, u32(second), u32(first >> 32) ^ x.d ^ key_high,
         u32(first)};
    key_low += 0x9e3779b9u;
    key_high += 0xbb67ae85u;
  }
  return x;
}

//: random_bits
// It has no branches, so the compiler can merge the four calls that share `counter / 4`.
template <class Seed, class Counter>
__device__ __forceinline__ u32 random_bits(Seed seed, Counter counter) {
  static_assert(kind_of<Seed>() < kFloat && kind_of<Counter>() < kFloat,
                "a seed and a counter are integers");
  const u64 key = u64(seed), block = u64(counter) / 4;
  const PhiloxBlock x = philox({u32(block), u32(block >> 32), 0, 0}, u32(key), u32(key >> 32));
  const u32 a = x.a, b = x.b, c = x.c, d = x.d;  // NVRTC would branch to choose between members.
  const u32 low = counter & 1 ? b : a, high = counter & 1 ? d : c;
  return counter & 2 ? high : low;
}

//: uniform(
template <class Seed, class Counter>
__device__ __forceinline__ float uniform(Seed seed, Counter counter) {
  return float(random_bits(seed, counter) >> 8) * 0x1p-24f;
}

//: normal(
// The inverse CDF of one word. Mirroring the upper half keeps all 32 bits' resolution in both
// tails.
template <class Seed, class Counter>
__device__ __forceinline__ float normal(Seed seed, Counter counter) {
  const u32 bits = random_bits(seed, counter);
  const bool upper = bits >> 31;
  const float z = normcdfinv((float(upper ? ~bits : bits) + 0.5f) * 0x1p-32f);
  return upper ? -z : z;
}

//: cast_stochastic
// Adds `random` / 2^32 of the dtype's ulp to the magnitude, and truncates.
template <class Dtype, class T, class Integer>
__device__ float cast_stochastic(T x, Integer random) {
  static_assert(kind_of<Integer>() < kFloat && sizeof(Integer) >= 4,
                "cast_stochastic takes 32 random bits, such as those of random_bits");
  const u32 bits = u32(random);
  static_assert(sizeof(Dtype) < sizeof(Read<Dtype>), "cast_stochastic rounds to f16, bf16 or fp8");
  if constexpr (kind_of<T>() < kFloat) {
    return cast_stochastic<Dtype>(double(x), bits);
  } else {
    constexpr int kWidth = 8 * sizeof(T), kWideFraction = kWidth == 32 ? 23 : 52;
    constexpr int kFraction = fraction_bits(Dtype());
    // The exponent of the dtype's least normal number, with T's bias.
    constexpr int kMinExponent =
        (kWidth == 32 ? 129 : 1025) - (1 << (8 * sizeof(Dtype) - kFraction - 2));
    const Bits<T> magnitude = bit_cast<Bits<T>>(x) & ~Bits<T>(0) >> 1;
    const int exponent = max(int(magnitude >> kWideFraction), 1);
    const int dropped = kWideFraction - kFraction + max(kMinExponent - exponent, 0);
    Bits<T> rounded;
    if (dropped <= kWideFraction) {
      const Bits<T> noise = Bits<T>(bits) << (kWidth - 32) >> (kWidth - dropped);
      rounded = (magnitude + noise) >> dropped << dropped;
    } else {
      // Below the least subnormal, the choice is between that and 0.
      const u64 one = u64(1) << kWideFraction;
      const u64 significand = magnitude < one ? magnitude : magnitude % one + one;
      const u64 share =
          significand << (63 - kWideFraction) >> 1 >> min(dropped - kWideFraction + 30, 63);
      rounded = (share + bits) >> 32 ? Bits<T>(kMinExponent - kFraction) << kWideFraction : 0;
    }
    return cast<Dtype>(isfinite(x) ? copysign(bit_cast<T>(rounded), x) : x);
  }
}

//:
}  // namespace kgen::language
