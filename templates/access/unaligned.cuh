#pragma once

#include "templates/access/pack.cuh"

namespace kgen {

// The lanes are neighbours in memory, but start anywhere. Small elements come as the aligned words
// inside the run, and the few left at its two ends together make up one more word. That is the run,
// rotated; no byte outside it is touched.
template <class T, int Lanes>
struct Unaligned {
  enum : int { kWords = Lanes * sizeof(T) / 4 };
  enum : bool { kByWords = sizeof(T) < 4 && kWords > 1 };
  enum : int { kSingles = kByWords ? 4 / sizeof(T) : Lanes };

  T singles[kSingles];
  u32 words[kByWords ? kWords : 1];  // The first is left for the singles.
  u32 bytes_past_word;

  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
    const T* const first = data + run.offset(map);
    bytes_past_word = kByWords ? u32(u64(first) % 4) : 0;
    const u32 lanes_past_word = bytes_past_word / sizeof(T);
#pragma unroll
    for (u32 i = 0; i < kSingles; ++i) singles[i] = first[(i - lanes_past_word) % Lanes];
    if constexpr (kByWords) {
      const u32* const aligned = reinterpret_cast<const u32*>(first - lanes_past_word);
#pragma unroll
      for (int i = 1; i < kWords; ++i) words[i] = aligned[i];
    }
  }

  __device__ T get(int lane) const {
    if constexpr (kByWords) {
      Pack<T, kSingles> ends{};
#pragma unroll
      for (int i = 0; i < kSingles; ++i) ends.set(i, singles[i]);
      const int i = lane / kSingles;
      const u32 low = i == 0 ? ends.words[0] : words[i];
      const u32 high = i == kWords - 1 ? ends.words[0] : words[i + 1];
      return Pack<T, kSingles>{{funnel_right(low, high, 8 * bytes_past_word)}}.get(lane % kSingles);
    } else {
      return singles[lane];
    }
  }
};

}  // namespace kgen
