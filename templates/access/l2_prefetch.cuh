// Loads that have the L2 cache fetch the whole 128 bytes around them. A tile's lines are short or
// start anywhere, so the rest is usually another block's, and memory is quicker to give it at once.
#pragma once

#include "templates/access/pack.cuh"

namespace kgen {

template <bool Wide, class T, int Lanes>
__device__ Pack<T, Lanes> load_pack(const Pack<T, Lanes>* from) {
#if __CUDA_ARCH__ >= 750
  if constexpr (Wide && sizeof *from >= 4) {
    Pack<T, Lanes> pack;
    u32* const to = pack.words;
    if constexpr (sizeof pack == 4) {
      asm volatile("ld.global.L2::128B.u32 %0, [%1];" : "=r"(to[0]) : "l"(from) : "memory");
    } else if constexpr (sizeof pack == 8) {
      asm volatile("ld.global.L2::128B.v2.u32 {%0, %1}, [%2];"
                   : "=r"(to[0]), "=r"(to[1])
                   : "l"(from)
                   : "memory");
    } else {
      static_assert(sizeof pack == 16);
      asm volatile("ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                   : "l"(from)
                   : "memory");
    }
    return pack;
  }
#endif
  return *from;
}

// As Aligned.
template <class T, int Lanes>
struct AlignedWide : Pack<T, Lanes> {
  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
    *this = {load_pack<true>(reinterpret_cast<const Pack<T, Lanes>*>(data + run.offset(map)))};
  }
};

}  // namespace kgen
