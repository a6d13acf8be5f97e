#pragma once

#include "templates/access/pack.cuh"

namespace kgen {

// The elements are contiguous but misaligned. Those under 4 bytes are loaded as the aligned words
// inside the vector. The leftovers at its two ends are loaded one by one and make up one more word.
// A funnel shift then rotates the words into position. No byte outside the vector is read.
template <class T, int Width>
struct Unaligned {
  enum : int { kWords = Width * sizeof(T) / 4 };
  enum : bool { kByWords = sizeof(T) < 4 && kWords > 1 };
  enum : int { kEnds = kByWords ? 4 / sizeof(T) : Width };

  T ends[kEnds];
  u32 words[kByWords ? kWords : 1];  // words[0] is unused: `ends` holds that word.
  u32 bytes_past_word;

  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    const T* const first = data + vector.offset(map);
    bytes_past_word = kByWords ? u32(u64(first) % 4) : 0;
    const u32 elements_past_word = bytes_past_word / sizeof(T);
#pragma unroll
    for (u32 i = 0; i < kEnds; ++i) ends[i] = first[(i - elements_past_word) % Width];
    if constexpr (kByWords) {
      const u32* const aligned = reinterpret_cast<const u32*>(first - elements_past_word);
#pragma unroll
      for (int i = 1; i < kWords; ++i) words[i] = aligned[i];
    }
  }

  __device__ void assign(const Pack<T, Width>& pack) {
    bytes_past_word = 0;
#pragma unroll
    for (int i = 0; i < kEnds; ++i) ends[i] = pack.get(i);
    if constexpr (kByWords) memcpy(words, pack.words, sizeof words);
  }

  __device__ T get(int element) const {
    if constexpr (kByWords) {
      Pack<T, kEnds> joined{};
#pragma unroll
      for (int i = 0; i < kEnds; ++i) joined.set(i, ends[i]);
      const int i = element / kEnds;
      const u32 low = i == 0 ? joined.words[0] : words[i];
      const u32 high = i == kWords - 1 ? joined.words[0] : words[i + 1];
      return Pack<T, kEnds>{{funnel_right(low, high, 8 * bytes_past_word)}}.get(element % kEnds);
    } else {
      return ends[element];
    }
  }
};

}  // namespace kgen
