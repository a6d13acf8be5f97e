// The scalar types and small helpers that every kernel starts with.
#pragma once

// __grid_constant__ needs sm_70.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#undef __grid_constant__
#define __grid_constant__
#endif

namespace kgen {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// One element of an output. It is stored only if the expression assigned it.
template <class T>
struct Slot {
  T value;
  bool assigned;
};

// The upper half of the full product.
__device__ inline u32 mul_high(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return u32(u64(a) * b >> 32);
#endif
}

__device__ inline u64 mul_high(u64 a, u64 b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return u64(__uint128_t(a) * b >> 64);
#endif
}

// The low word of (high:low) >> bits, for bits from 0 to 31.
__device__ inline u32 funnel_right(u32 low, u32 high, u32 bits) {
#ifdef __CUDA_ARCH__
  return __funnelshift_r(low, high, bits);
#else
  return u32((u64(high) << 32 | low) >> bits);
#endif
}

// Programmatic dependent launch: a kernel must call this before its first global read or write.
__device__ inline void await_prior_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace kgen
