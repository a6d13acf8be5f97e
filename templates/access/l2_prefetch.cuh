// Loads with a hint to prefetch the surrounding 128 bytes into L2. A tile's lines are short or
// misaligned, so another block usually needs the rest, and DRAM is faster with one larger request.
#pragma once

#include "templates/access/pack.cuh"

namespace kgen {

template <bool Prefetch, class T, int Width>
__device__ Pack<T, Width> load_pack(const Pack<T, Width>* from) {
#if __CUDA_ARCH__ >= 750
  if constexpr (Prefetch && sizeof *from >= 4) {
    Pack<T, Width> pack;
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

// The Aligned load of operands.cuh, with the prefetch hint.
template <class T, int Width>
struct AlignedPrefetch : Pack<T, Width> {
  template <class Map, class Vector>
  __device__ void fetch(const T* data, const Map& map, const Vector& vector) {
    *this = {load_pack<true>(reinterpret_cast<const Pack<T, Width>*>(data + vector.offset(map)))};
  }
};

}  // namespace kgen
