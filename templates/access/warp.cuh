// Exchanges within a warp. The host device has no warps, and uses memory and its
// block-wide barrier instead, so every thread of a block must take the same way through these.
#pragma once

#include "templates/base.cuh"

namespace kgen {

// A thread's number among those that share its shared memory, and how many such there can be. On
// the host device, those are a whole cluster's.
#ifdef __CUDA_ARCH__
#define KGEN_SHARING_THREADS(block_threads) (block_threads)
__device__ inline u32 sharing_thread() {
  return threadIdx.x;
}
#else
#define KGEN_SHARING_THREADS(block_threads) (8 * 1024)
__device__ inline u32 sharing_thread() {
  return blockIdx.x % 8 * 1024 + threadIdx.x;
}
#endif

__device__ inline void sync_warp() {
#ifdef __CUDA_ARCH__
  __syncwarp();
#else
  __syncthreads();
#endif
}

// The value of the lane whose number differs from this one's by the bits of `mask`.
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, u32 mask) {
#ifdef __CUDA_ARCH__
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (u32& word : words) word = __shfl_xor_sync(~0U, word, mask);
  memcpy(&value, words, sizeof value);
#else
  static u8 values[KGEN_SHARING_THREADS(0)][sizeof(T)];
  memcpy(values[sharing_thread()], &value, sizeof value);
  sync_warp();
  memcpy(&value, values[sharing_thread() ^ mask], sizeof value);
  sync_warp();
#endif
  return value;
}

__device__ inline bool any_in_warp(bool value) {
#ifdef __CUDA_ARCH__
  return __any_sync(~0U, value);
#else
  for (u32 mask = 1; mask < 32; mask *= 2) value |= shuffle_xor(value, mask);
  return value;
#endif
}

}  // namespace kgen
