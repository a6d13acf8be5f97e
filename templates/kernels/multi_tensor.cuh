#pragma once

#include "templates/kernels/flat.cuh"

namespace kgen {

// One launch can serve many flat calls, each with a range of blocks. This binary search finds the
// set of operands whose range holds this block.
template <class Set>
__device__ const Set& set_of_block(const Set* sets, u32 count) {
  u32 low = 0;
  while (count > 1) {
    const u32 half = count / 2;
    if (sets[low + half].first_block <= blockIdx.x) low += half;
    count -= half;
  }
  return sets[low];
}

}  // namespace kgen
