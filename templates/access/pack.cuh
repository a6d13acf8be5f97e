// Several elements that move in one access.
#pragma once

#include "templates/base.cuh"

namespace kgen {

template <int Bytes>
struct WordOf {
  using Type = u32;
};
template <>
struct WordOf<2> {
  using Type = u16;
};
template <>
struct WordOf<1> {
  using Type = u8;
};

// Stored as words, since the compiler would split an array of small elements into small accesses.
template <class T, int Width>
struct alignas(Width * sizeof(T) < 16 ? Width * sizeof(T) : 16) Pack {
  using Word = typename WordOf<Width * sizeof(T)>::Type;
  using Bits = typename WordOf<sizeof(T)>::Type;
  enum : int { kWords = Width * sizeof(T) / sizeof(Word) };

  Word words[kWords];

  __device__ T get(int i) const {
    const int byte = i * sizeof(T);
    T value;
    if constexpr (sizeof(T) < 4) {
      const Bits bits = Bits(words[byte / 4] >> byte % 4 * 8);
      memcpy(&value, &bits, sizeof(T));
    } else {
      memcpy(&value, &words[byte / 4], sizeof(T));
    }
    return value;
  }

  // Small elements are ORed in, so the pack must start as zero.
  __device__ void set(int i, T value) {
    const int byte = i * sizeof(T);
    if constexpr (sizeof(T) < 4) {
      Bits bits;
      memcpy(&bits, &value, sizeof(T));
      words[byte / 4] |= Word(u32(bits) << byte % 4 * 8);
    } else {
      memcpy(&words[byte / 4], &value, sizeof(T));
    }
  }

  __device__ Pack reversed() const {
    Pack pack{};
#pragma unroll
    for (int i = 0; i < Width; ++i) pack.set(i, get(Width - 1 - i));
    return pack;
  }
};

}  // namespace kgen
