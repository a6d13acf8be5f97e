// A transposed output: the expression's results go to shared memory, and the block then stores them
// in the output's own order.
#pragma once

#include "templates/kernels/tiled/output_lines.cuh"
#include "templates/kernels/tiled/shared_tile.cuh"

namespace kgen {

// `Side` is an OutputSide over the side of `Shared`.
template <class Traversal, class Shared, class Side, class Map>
struct TransposedOutput {
  using T = typename Shared::Element;

  T* data;
  Map map;
  Shared& shared;
  Slot<T> slots[Traversal::kWidth];

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}
  template <class Vector>
  __device__ Slot<T>& element(int, const Vector&, int i) {
    slots[i].assigned = false;
    return slots[i];
  }

  template <class Tile>
  __device__ __forceinline__ void drain_shared(const Tile& tile) const {
    Map address = map;
    address.origin += u64(data) / sizeof(T);
    const OutputLines<Side, Tile, Map> lines(tile, address);
    const auto index_of = [](const auto& vector) {
      return vector.line * Side::kLineCells + vector.position;
    };
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Side::kVectors; number += Side::kThreads) {
      const auto vector = lines.vector(number);
      if (!lines.has_vector(vector)) continue;
      auto* const to = reinterpret_cast<typename Shared::Values*>(data + vector.offset(map));
      if constexpr (Side::kAlignment == 1) {
        *to = shared.get(index_of(vector));
      } else {
        *to = shared.get_anywhere(index_of(vector));
      }
    }
    if constexpr (Side::kPartial) {
      lines.for_each_tail([&](const auto& tail) {
        data[tail.offset(map)] = shared.cells[Shared::padded(index_of(tail))];
      });
    }
  }
};

// The whole tile will be stored, so an element that was not assigned gets the value that it has.
// The compiler folds that away, unless the expression assigns under a branch.
template <class Traversal, class Shared, class Side, class Map, class Vector, int... I>
__device__ void store(const TransposedOutput<Traversal, Shared, Side, Map>& output,
                      const Vector& vector, Sequence<I...>) {
  const auto* const slots = output.slots;
  ((output.shared.at(vector, I) =
        slots[I].assigned ? slots[I].value : output.data[vector.offset(output.map, I)]),
   ...);
}

template <class Traversal, class Shared, class Side, class Map>
struct SharedMemoryUse<TransposedOutput<Traversal, Shared, Side, Map>> {
  enum : bool { kFills = false, kDrains = true };
};

}  // namespace kgen
