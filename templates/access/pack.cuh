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

// Held as words, since the compiler would split an array of small elements into small accesses.
template <class T, int Lanes>
struct alignas(Lanes * sizeof(T) < 16 ? Lanes * sizeof(T) : 16) Pack {
  using Word = typename WordOf<Lanes * sizeof(T)>::Type;
  using Bits = typename WordOf<sizeof(T)>::Type;
  enum : int { kWords = Lanes * sizeof(T) / sizeof(Word) };

  Word words[kWords];

  __device__ T get(int lane) const {
    const int byte = lane * sizeof(T);
    T value;
    if constexpr (sizeof(T) < 4) {
      const Bits bits = Bits(words[byte / 4] >> byte % 4 * 8);
      memcpy(&value, &bits, sizeof(T));
    } else {
      memcpy(&value, &words[byte / 4], sizeof(T));
    }
    return value;
  }

  // The lane must still be zero.
  __device__ void set(int lane, T value) {
    const int byte = lane * sizeof(T);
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
    for (int lane = 0; lane < Lanes; ++lane) pack.set(lane, get(Lanes - 1 - lane));
    return pack;
  }
};

}  // namespace kgen
