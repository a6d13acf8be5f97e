// Transposed inputs. A block reads its tile in the input's own order and keeps it so in shared
// memory, where the outputs' order picks it up element by element.
#pragma once

#include "operands.cuh"
#include "tile.cuh"

namespace kgen {

// A tile in shared memory. `Pad` cells are left empty after each `Every`, which puts the cells that
// a warp reads together into different banks.
template <class Side, class T, int Every, int Pad>
struct alignas(16) SharedTile {
  static constexpr int kCells = Side::kRuns * Side::kLanes;
  static constexpr int kLanesPerStore = Pad == 0 || Pad > Side::kLanes ? Side::kLanes : Pad;
  static constexpr int kEvery = Every;

  T cells[kCells + kCells / Every * Pad];

  static __device__ u32 padded(u32 number) { return number + number / Every * Pad; }

  template <class Held>
  __device__ void put_run(u32 number, const Held& lanes) {
    using Part = Pack<T, kLanesPerStore>;
    Part* const parts = reinterpret_cast<Part*>(cells + padded(number));
#pragma unroll
    for (int first = 0; first < Side::kLanes; first += kLanesPerStore) {
      Part part{};
#pragma unroll
      for (int i = 0; i < kLanesPerStore; ++i) part.set(i, lanes(first + i));
      parts[first / kLanesPerStore] = part;
    }
  }
};

// A side as an InputArray sees it: each thread has all its runs of the tile in flight at once.
template <class Side, int Threads>
struct Reading {
  static constexpr int kLanes = Side::kLanes;
  static constexpr int kDepth = (Side::kRuns + Threads - 1) / Threads;
};

// Where lines end inside a run, the run is read all the same and the lanes too many are never
// used. Only one that would leave the operand's own span, past `limit`, goes element by element.
template <class Side, int Threads, class T, template <class, int> class Load, class Map,
          class Shared, bool Reversed, bool Overhangs>
struct Staged {
  static constexpr int kDepth = Reading<Side, Threads>::kDepth;

  InputArray<Reading<Side, Threads>, T, Load, Map, Reversed> input;
  Shared& shared;
  decltype(Map::origin) limit;
  u32 skipped;  // A bit for each run that was too close to the end.

  template <class Tile>
  static __device__ TileRun<Tile, Side, true> run_of(const Tile& tile, u32 number) {
    return {tile, number / Side::kRunsPerLine, number % Side::kRunsPerLine * Side::kLanes};
  }

  static __device__ bool exists(u32 number) {
    return Side::kRuns % Threads == 0 || number < Side::kRuns;
  }

  template <class Tile>
  __device__ void start_loads(const Tile& tile) {
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      const u32 number = depth * Threads + threadIdx.x;
      const auto run = run_of(tile, number);
      const bool wanted = exists(number) && tile.holds(run.cell());
      const auto offset = run.offset(input.map);
      const bool unsafe =
          Overhangs && (Reversed ? offset < as_signed(limit) : offset > as_signed(limit));
      if (wanted && !unsafe) input.fetch(depth, run);
      if (wanted && unsafe) skipped |= 1U << depth;
    }
  }

  template <class Tile>
  __device__ void fill_shared(const Tile& tile) {
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      const u32 number = depth * Threads + threadIdx.x;
      if (!exists(number)) continue;
      shared.put_run(number * Side::kLanes,
                     [&](int lane) { return input.lane(depth, tile, lane); });
    }
#pragma unroll 1
    for (u32 number = threadIdx.x; skipped != 0; number += Threads, skipped >>= 1) {
      if (skipped % 2 == 0) continue;
      auto run = run_of(tile, number);
#pragma unroll 1
      for (int lane = 0; lane < Side::kLanes; ++lane, ++run.position) {
        if (!tile.holds(run.cell())) break;
        shared.cells[Shared::padded(number * Side::kLanes + lane)] = input.single(run);
      }
    }
  }

  template <class Run>
  __device__ void fetch(int, const Run&) {}

  // Lanes a period apart are a constant distance apart in the tile, so only the first few need
  // their cell worked out. Often the padding before them is the same too.
  template <class Run>
  __device__ T lane(int, const Run& run, int lane) const {
    using Writer = typename Run::Side;
    constexpr u32 kStride = Side::stride(Writer::kAlong);
    constexpr bool kSamePadding = Shared::kEvery % (kStride * Writer::kStepsPerBlock) == 0;
    const u32 first = Side::number(run.cell(lane % Writer::kPeriod));
    const u32 distance = lane / Writer::kPeriod * kStride;
    if constexpr (kSamePadding) {
      return (shared.cells + Shared::padded(first))[distance];
    } else {
      return shared.cells[Shared::padded(first + distance)];
    }
  }

  template <class Run>
  __device__ T single(const Run& run) const {
    return shared.cells[Shared::padded(Side::number(run.cell()))];
  }

  static constexpr bool kStaged = true;
};

}  // namespace kgen
