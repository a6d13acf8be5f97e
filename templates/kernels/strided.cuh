#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

// The axes of an iteration, fastest first.
template <class Index, int Rank>
struct Axes {
  Index row_length;
  Divider<Index> by_extent[Rank - 1];

  template <int... Axis>
  __device__ Point<Index, Rank> point(Index position, Numbers<Axis...>) const {
    return {{position, (position = by_extent[Axis](position))...}};
  }
};

template <class Index>
struct Axes<Index, 1> {
  Index row_length;

  __device__ Point<Index, 1> point(Index position, Numbers<>) const { return {{position}}; }
};

// The strided shape: runs follow the first output through memory, over any number of axes. If rows
// are not a whole number of runs, the first output is dense and a run may go on into the next row.
template <class IndexType, int Rank, int Lanes, int Depth, bool VectorsCrossRows>
struct Strided {
  using Index = IndexType;
  enum : int { kLanes = Lanes, kDepth = Depth };
  enum : bool {
    kVectorsCrossRows = VectorsCrossRows,
    kHasSingles = Lanes > 1 && (VectorsCrossRows || Rank == 1)
  };

  Index count;
  Index head;  // Positions before the first output is aligned.
  Axes<Index, Rank> axes;

  __device__ Job<Index> job(Index number) const { return cut<Index, Lanes>(count, head, number); }
  __device__ Point<Index, Rank> point(Index position) const {
    return axes.point(position, Upto<Rank - 1>());
  }
};

// The strided shape for long rows that start anywhere: each row is cut on its own, so that the
// first output's runs are aligned.
template <class IndexType, int Rank, int Lanes, int Depth>
struct Ragged {
  using Index = IndexType;
  enum : int { kLanes = Lanes, kDepth = Depth };
  enum : bool { kVectorsCrossRows = false, kHasSingles = true };

  Index rows;
  Index jobs_per_row;
  Divider<Index> by_jobs_per_row;
  Axes<Index, Rank> axes;
  Affine<Index, Rank> address;  // Of the first output, in elements. Only the low bits are right.

  __device__ Job<Index> job(Index number) const {
    const Index row = by_jobs_per_row(number);
    const Index start = row * axes.row_length;
    const Index head = -address(point(start)) % Lanes;
    const Job<Index> job = cut<Index, Lanes>(axes.row_length, head, number - row * jobs_per_row);
    return {start + job.position, job.is_run && row < rows, job.is_single && row < rows};
  }
  __device__ Point<Index, Rank> point(Index position) const {
    return axes.point(position, Upto<Rank - 1>());
  }
};

// One element a row, in a run that reaches into one more row at most.
template <class T, int Lanes>
struct PerRow {
  T first;
  T last;
  u32 lanes_in_first_row;

  template <class Map, class Run>
  __device__ void fetch(const T* data, const Map& map, const Run& run) {
    first = data[run.offset(map)];
    last = data[run.offset(map, Lanes - 1)];
    const auto last_row = run.walk.point(run.position + Lanes - 1).steps[1];
    const auto boundary = as_signed(last_row * run.walk.axes.row_length - run.position);
    lanes_in_first_row = boundary > 0 ? u32(boundary) : 0;
  }
  __device__ T get(u32 lane) const { return lane < lanes_in_first_row ? first : last; }
};

}  // namespace kgen
