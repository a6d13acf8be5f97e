// What `index`, `coord`, `extent` and `kgen_check` know about the element that is being computed.
#pragma once

#include "templates/access/offsets.cuh"

namespace kgen {

// A failed check stores the operation's number in a word that the host reads.
struct CheckReport {
  volatile u32* flag;
  u32 operation;

  // For a subscript that is out of range.
  __device__ void fail_in(u32 operand) const { *flag = operation + ((operand + 1) << 24); }
};

// An operand with no memory: the offset that `Map` gives is the element's row-major index.
template <class Map, class Geometry>
struct IndexOperand {
  Map map;
  const Geometry* geometry;  // Null unless `coord` or `extent` is used.
  CheckReport report;

  template <class Index>
  struct ElementIndex {
    const IndexOperand& operand;
    Index position;

    __device__ i64 index() const { return position; }
    __device__ void fail() const { *operand.report.flag = operand.report.operation; }

    // A negative axis counts from the end. One that the shape lacks is a failed check.
    __device__ i64 coord(i64 axis) const {
      const Geometry& geometry = *operand.geometry;
      const i64 rank = geometry.shape_rank;
      if (axis < -rank || axis >= rank) return fail(), 0;
      if (axis < 0) axis += rank;
      const auto quotient = geometry.by_shape_stride[axis](position);
      return quotient - geometry.by_shape_extent[axis](quotient) * geometry.shape[axis];
    }

    __device__ i64 extent(i64 axis) const {
      const i64 rank = operand.geometry->shape_rank;
      if (axis < -rank || axis >= rank) return fail(), 0;
      return operand.geometry->shape[axis < 0 ? axis + rank : axis];
    }
  };

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}
  template <class Vector>
  __device__ auto element(int, const Vector& vector, int i) const {
    return ElementIndex<decltype(vector.offset(map))>{*this, vector.offset(map, i)};
  }
};

}  // namespace kgen
