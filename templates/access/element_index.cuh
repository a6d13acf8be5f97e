// Where an element is, for `index`, `coord` and `kgen_check`.
#pragma once

#include "templates/access/offsets.cuh"

namespace kgen {

struct CheckReport {
  volatile u32* flag;
  u32 ticket;
};

// The outputs' shape as the caller gave it, before any axis was merged.
template <class Index, int MaxRank>
struct Shape {
  struct Axis {
    Divider<Index> by_stride;
    Divider<Index> by_extent;
    Index extent;
  };

  Index rank;
  Axis axes[MaxRank];
};

// The shape of an expression that never asks for a coordinate.
struct NoShape {};

// An operand with no memory: the offset that `Map` gives is the row-major index.
template <class Map, class Shape>
struct Places {
  Map map;
  const Shape* shape;
  CheckReport report;

  template <class Index>
  struct Place {
    const Places& places;
    Index position;

    __device__ i64 index() const { return position; }
    __device__ void fail() const { *places.report.flag = places.report.ticket; }

    // A negative axis counts from the end. One that the shape lacks is a failed check.
    __device__ i64 coord(i64 axis) const {
      const i64 rank = places.shape->rank;
      if (axis < -rank || axis >= rank) return fail(), 0;
      const auto& along = places.shape->axes[axis < 0 ? axis + rank : axis];
      const auto steps = along.by_stride(position);
      return steps - along.by_extent(steps) * along.extent;
    }
  };

  template <class Run>
  __device__ void fetch(int, const Run&) {}
  template <class Run>
  __device__ auto lane(int, const Run& run, int lane) const {
    return Place<decltype(run.offset(map))>{*this, run.offset(map, lane)};
  }
};

}  // namespace kgen
