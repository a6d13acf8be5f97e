// An exchange between the blocks of a cluster. On the host device, a cluster's blocks share their
// memory and their barrier.
#pragma once

#include "templates/base.cuh"

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define KGEN_HAS_CLUSTERS 1
#define KGEN_CLUSTER(blocks) __cluster_dims__(blocks, 1, 1)
#else
#define KGEN_HAS_CLUSTERS 0
#define KGEN_CLUSTER(blocks)
#endif

namespace kgen {

// Lets each warp of a cluster write a value to the shared memory of all its blocks. The stores are
// asynchronous, and counted by an mbarrier where they arrive. A barrier over the cluster would be
// much slower, since it fences global memory and empties the L1 cache.
struct ClusterExchange {
#if __CUDA_ARCH__ >= 900
  // Rounds take turns with two, since a warp can be one round ahead of another.
  static __device__ u32 barrier(u32 round) {
    __shared__ u64 barriers[2];
    return __cvta_generic_to_shared(barriers + round % 2);
  }

  static __device__ u32 in_block(u32 shared, u32 block) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(shared) : "r"(block));
    return shared;
  }
#endif

  // Every thread calls this as the kernel starts.
  static __device__ void open() {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x < 2) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(threadIdx.x)) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncwarp();
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
#endif
  }

  // Returns once `slots` has the value of every warp. Each slot must be whole words.
  template <int Blocks, class Slot>
  static __device__ __forceinline__ void gather(u32 round, Slot* slots, const Slot& value) {
    const u32 block_warps = blockDim.x / 32;
    Slot* const own = slots + blockIdx.x % Blocks * block_warps + threadIdx.x / 32;
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
    // Asynchronous stores came with CUDA 12.1, so this takes the slow barrier.
    if (round == 0) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    if (const u32 block = threadIdx.x % 32; block < Blocks) {
      Slot* target = own;
      asm("mapa.u64 %0, %0, %1;" : "+l"(target) : "r"(block));
      *target = value;
    }
    __syncwarp();
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
#elif __CUDA_ARCH__ >= 900
    if (round == 0) asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier(round)),
                   "r"(u32(Blocks * block_warps * sizeof value))
                   : "memory");
    }
    if (const u32 block = threadIdx.x % 32; block < Blocks) {
      u32 words[sizeof value / 4];
      memcpy(words, &value, sizeof value);
      const u32 target = in_block(__cvta_generic_to_shared(own), block);
#pragma unroll
      for (u32 i = 0; i < sizeof value / 4; ++i) {
        asm volatile(
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                target + 4 * i),
            "r"(words[i]), "r"(in_block(barrier(round), block))
            : "memory");
      }
    }
    for (u32 has_all = 0; has_all == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
          "selp.u32 %0, 1, 0, p; }"
          : "=r"(has_all)
          : "r"(barrier(round)), "r"(round / 2 % 2)
          : "memory");
    }
#else
    *own = value;
    __syncthreads();
#endif
  }
};

}  // namespace kgen
