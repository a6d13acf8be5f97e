// The loop of the kernel shapes that use no shared memory. Their `Walk` cuts the iteration into
// jobs, numbered so that neighbouring threads get neighbouring memory.
#pragma once

#include "templates/access/operands.cuh"

namespace kgen {

template <class Index>
struct Job {
  Index position;
  bool is_run;
  bool is_single;
};

// Cuts `count` positions into `head` singles, whole runs, and singles for the rest. Singles are
// jobs of their own, after the runs, so that no thread waits for memory twice.
template <class Index, int Lanes>
__device__ Job<Index> cut(Index count, Index head, Index job) {
  const Index runs = (count - head) / Lanes;
  if (job < runs) return {head + job * Lanes, true, false};
  const Index single = job - runs;
  const Index position = single < head ? single : single + runs * Lanes;
  return {position, false, position < count};
}

template <class Walk>
struct SweepRun {
  const Walk& walk;
  typename Walk::Index position;

  // The general form gives the same, but takes NVRTC milliseconds longer to see through.
  __device__ auto offset(Linear, int lane = 0) const { return as_signed(position + lane); }

  template <class Map>
  __device__ auto offset(const Map& map, int lane = 0) const {
    if constexpr (Walk::kVectorsCrossRows) {
      return as_signed(map(walk.point(position + lane)));
    } else {
      return as_signed(map(walk.point(position)) + lane * map.inner_stride());
    }
  }
};

template <class Element, class Walk, class... Operands>
__device__ __forceinline__ void sweep(const Walk& walk, u32 block, Operands&&... operands) {
  using Index = typename Walk::Index;
  using Run = SweepRun<Walk>;
  const Index first = Index(block) * blockDim.x * Walk::kDepth + threadIdx.x;
  const Upto<Walk::kLanes> lanes{};

  await_prior_kernel();
  if constexpr (Walk::kDepth == 1) {
    const Job<Index> job = walk.job(first);
    const Run run{walk, job.position};
    if (job.is_run) {
      (operands.fetch(0, run), ...);
      finish_run<Element>(0, run, lanes, operands...);
    } else if constexpr (Walk::kHasSingles) {
      if (job.is_single) do_single<Element>(run, operands...);
    }
  } else {
    Job<Index> jobs[Walk::kDepth];
    bool only_runs = true;
#pragma unroll
    for (int depth = 0; depth < Walk::kDepth; ++depth) {
      jobs[depth] = walk.job(first + depth * blockDim.x);
      if (jobs[depth].is_run) (operands.fetch(depth, Run{walk, jobs[depth].position}), ...);
      only_runs &= jobs[depth].is_run;
    }
#pragma unroll
    for (int depth = 0; depth < Walk::kDepth; ++depth) {
      if (!jobs[depth].is_run) continue;
      finish_run<Element>(depth, Run{walk, jobs[depth].position}, lanes, operands...);
    }
    if constexpr (Walk::kHasSingles) {
      if (only_runs) return;
#pragma unroll 1
      for (int depth = 0; depth < Walk::kDepth; ++depth) {
        const Job<Index> job = walk.job(first + depth * blockDim.x);
        if (job.is_single) do_single<Element>(Run{walk, job.position}, operands...);
      }
    }
  }
}

}  // namespace kgen
