// Atomic addition to global memory, for every dtype. Nothing is returned, so that a GPU can use
// `red`, which the thread does not wait for.
#pragma once

#include "templates/numeric/casts.cuh"

namespace kgen {

//: add_by_swapping
// The smallest word that can be compared and swapped, of at least the given size.
template <int kBytes>
__device__ auto swapped_word() {
#ifdef __CUDA_ARCH__
  constexpr int kLeast = __CUDA_ARCH__ >= 700 ? 2 : 4;
#else
  constexpr int kLeast = 1;
#endif
  constexpr int kWordBytes = kBytes < kLeast ? kLeast : kBytes;
  if constexpr (kWordBytes == 1) {
    return u8();
  } else if constexpr (kWordBytes == 2) {
    return u16();
  } else if constexpr (kWordBytes == 4) {
    return u32();
  } else {
    return u64();
  }
}

// For a dtype that has no instruction. Any other bytes of the word keep their values.
template <class T>
__device__ void add_by_swapping(T* to, T value) {
  using Word = decltype(swapped_word<sizeof(T)>());
  const u32 byte = u64(to) % sizeof(Word);
  Word* const word = reinterpret_cast<Word*>(reinterpret_cast<u8*>(to) - byte);
  const u64 mask = ~0ull >> (64 - 8 * sizeof(T)) << 8 * byte;
  for (Word expected = 0;;) {
    u64 bits = u64(expected) >> 8 * byte;
    T sum;
    memcpy(&sum, &bits, sizeof sum);
    sum = convert<T>(read(sum) + read(value));
    memcpy(&bits, &sum, sizeof sum);
    const Word wanted = Word((expected & ~mask) | (bits << 8 * byte & mask));
#ifdef __CUDA_ARCH__
    const Word found = atomicCAS(word, expected, wanted);
#else
    const Word found = __sync_val_compare_and_swap(word, expected, wanted);
#endif
    if (found == expected) return;
    expected = found;
  }
}

//: atomic_add
template <class T>
__device__ __forceinline__ void atomic_add(T* to, T value) {
  if constexpr (sizeof(T) < 4) {
    add_by_swapping(to, value);
  } else if constexpr (kind_of<T>() == kComplex) {
    atomic_add(&to->re, value.re);
    atomic_add(&to->im, value.im);
  } else {
#if __CUDA_ARCH__ >= 600
    if constexpr (kind_of<T>() == kSigned && sizeof(T) == 8) {
      atomicAdd(reinterpret_cast<u64*>(to), u64(value));
    } else {
      atomicAdd(to, value);
    }
#else
    add_by_swapping(to, value);
#endif
  }
}

// Adds `Words` words of elements with one instruction. False, with nothing done, if there is none.
template <int Words, class T>
__device__ bool atomic_add_words(T*, const void*) {
  return false;
}

// Vectors came with sm_90 and CUDA 12.1.
#if __CUDA_ARCH__ >= 900 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ > 0)
#define KGEN_RED_VECTOR(type)                                                                  \
  if constexpr (Words == 4) {                                                                  \
    asm volatile("red.global.add" type ".v4 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), \
                 "r"(words[1]), "r"(words[2]), "r"(words[3])                                   \
                 : "memory");                                                                  \
    return true;                                                                               \
  } else if constexpr (Words == 2) {                                                           \
    asm volatile("red.global.add" type ".v2 [%0], {%1, %2};" ::"l"(to), "r"(words[0]),         \
                 "r"(words[1])                                                                 \
                 : "memory");                                                                  \
    return true;                                                                               \
  }
#else
#define KGEN_RED_VECTOR(type)
#endif

template <int Words>
__device__ __forceinline__ bool atomic_add_words(f32* to, const u32* words) {
  KGEN_RED_VECTOR(".f32")
  return false;
}

#define KGEN_RED_HALVES(T)                                                                       \
  __device__ inline void atomic_add(T* to, T value) {                                            \
    asm volatile("red.global.add.noftz." #T " [%0], %1;" ::"l"(to), "h"(value.bits) : "memory"); \
  }                                                                                              \
  template <int Words>                                                                           \
  __device__ __forceinline__ bool atomic_add_words(T* to, const u32* words) {                    \
    KGEN_RED_VECTOR(".noftz." #T "x2")                                                           \
    for (int i = 0; i < Words; ++i) {                                                            \
      asm volatile("red.global.add.noftz." #T "x2 [%0], %1;" ::"l"(to + 2 * i), "r"(words[i])    \
                   : "memory");                                                                  \
    }                                                                                            \
    return true;                                                                                 \
  }

//: atomic_add with f16
#if __CUDA_ARCH__ >= 700
KGEN_RED_HALVES(f16)
#endif

//: atomic_add with bf16
#if __CUDA_ARCH__ >= 900
KGEN_RED_HALVES(bf16)
#endif

//:
}  // namespace kgen
