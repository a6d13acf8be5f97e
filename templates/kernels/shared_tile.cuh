// Transposed inputs. A block reads its tile in the input's own order and keeps it so in shared
// memory, where the outputs' order picks it up element by element.
#pragma once

#include "templates/access/l2_prefetch.cuh"
#include "templates/kernels/tile.cuh"

namespace kgen {

// A tile in shared memory. `Pad` cells are left empty after each `Every`, which puts the cells that
// a warp reads together into different banks.
template <class SideType, class T, int Every, int Pad>
struct alignas(16) SharedTile {
  using Side = SideType;
  using Element = T;
  using Run = Pack<T, Side::kLanes>;
  enum : int { kEvery = Every, kCells = Side::kRuns * Side::kLanes };

  T cells[kCells + kCells / Every * Pad];

  static __device__ u32 padded(u32 number) { return number + number / Every * Pad; }

  // The cell `distance` after another. A constant distance costs a comparison at most.
  __device__ T after(u32 number, u32 distance) const {
    const T* const from = cells + padded(number);
    const bool one_more_pad = number % Every >= Every - distance % Every;
    return (one_more_pad ? from + Pad : from)[padded(distance)];
  }

  // Padding that is narrower than a run leaves it aligned only in parts.
  __device__ void put(u32 number, const Run& run) {
    constexpr bool kInParts = Pad != 0 && Pad < Side::kLanes;
    using Part = Pack<T, kInParts ? Pad : int(Side::kLanes)>;
    Part* const parts = reinterpret_cast<Part*>(cells + padded(number));
    if constexpr (!kInParts) {
      *parts = run;
    } else {
#pragma unroll
      for (int i = 0; i < Run::kWords; i += Part::kWords) {
        Part part;
        memcpy(&part, run.words + i, sizeof part);
        parts[i / Part::kWords] = part;
      }
    }
  }
};

// The offsets at which a run can be read without leaving the span of its operand.
template <class Index>
struct SafeRange {
  Index first;
  Index count;
};

// A run may be read with more than belongs to it: past the end of its line, or, if it has small
// elements and is not `IsAligned`, as the words that cover it. Such reads are `Guarded`: the few
// that would leave the operand's span go element by element.
template <class Shared, int Threads, class Map, bool IsAligned, bool Reversed, bool Guarded,
          bool Wide>
struct Staged {
  using Side = typename Shared::Side;
  using T = typename Shared::Element;
  using Run = typename Shared::Run;
  using Index = decltype(Map::origin);

  enum : int { kLanes = Side::kLanes, kDepth = (Side::kRuns + Threads - 1) / Threads };
  enum : bool { kEveryThreadHasRuns = Side::kRuns % Threads == 0 };
  enum : bool { kShifted = !IsAligned && sizeof(T) < 4 };

  // What one load brings.
  using Piece = Pack<T, IsAligned ? kLanes : kShifted ? 4 / sizeof(T) : 1>;
  enum : int { kPieces = sizeof(Run) / sizeof(Piece) + kShifted };

  const T* data;
  Map map;
  Shared& shared;
  SafeRange<Index> safe;
  Piece held[kDepth][kPieces];
  u32 bytes_past_word[kDepth];
  u32 skipped;  // A bit for each run that was not safe.

  static __device__ Cell cell_of(u32 run, u32 lane = 0) {
    return Side::cell(run / Side::kRunsPerLine, run % Side::kRunsPerLine * kLanes + lane);
  }

  template <int... I>
  static __device__ void load(Piece* to, const Piece* from, Numbers<I...>) {
    ((to[I] = load_pack<Wide>(from + I)), ...);
  }

  template <int... Word>
  static __device__ Run joined(const Piece* pieces, u32 bytes, Numbers<Word...>) {
    if constexpr (kShifted) {
      return {{funnel_right(pieces[Word].words[0], pieces[Word + 1].words[0], 8 * bytes)...}};
    } else {
      return {{pieces[Word / Piece::kWords].words[Word % Piece::kWords]...}};
    }
  }

  template <class Tile>
  __device__ void start_loads(const Tile& tile) {
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      const u32 run = depth * Threads + threadIdx.x;
      const Cell cell = cell_of(run);
      const Index lowest = map(tile.point(cell)) - (Reversed ? kLanes - 1 : 0);
      const bool is_wanted = (kEveryThreadHasRuns || run < Side::kRuns) && tile.holds(cell);
      const bool is_safe = !Guarded || lowest - safe.first < safe.count;
      const T* const first = data + as_signed(lowest);
      const u32 past = bytes_past_word[depth] = kShifted ? u64(first) % 4 : 0;
      if (is_wanted && is_safe) {
        load(held[depth], reinterpret_cast<const Piece*>(first - past / sizeof(T)),
             Upto<kPieces>());
      }
      skipped |= u32(is_wanted && !is_safe) << depth;
    }
  }

  template <class Tile>
  __device__ void fill_shared(const Tile& tile) {
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      Run values = joined(held[depth], bytes_past_word[depth], Upto<Run::kWords>());
      if constexpr (Reversed) values = values.reversed();
      const u32 run = depth * Threads + threadIdx.x;
      if (kEveryThreadHasRuns || run < Side::kRuns) shared.put(run * kLanes, values);
    }
    if constexpr (Guarded) {
#pragma unroll 1
      for (u32 i = 0; skipped >> i / kLanes != 0; ++i) {
        const u32 run = i / kLanes * Threads + threadIdx.x;
        const Cell cell = cell_of(run, i % kLanes);
        if ((skipped >> i / kLanes & 1) == 0 || !tile.holds(cell)) continue;
        shared.cells[Shared::padded(run * kLanes + i % kLanes)] =
            data[as_signed(map(tile.point(cell)))];
      }
    }
  }

  template <class WritersRun>
  __device__ void fetch(int, const WritersRun&) {}

  // Lanes a period apart are a constant distance apart in the tile, so only the first few need
  // their cell worked out. Often the padding before them is the same too.
  template <class WritersRun>
  __device__ T lane(int, const WritersRun& run, int lane) const {
    using Writer = typename WritersRun::Side;
    constexpr u32 kStride = Side::stride(Writer::kAlong);
    const u32 first = Side::number(run.cell(lane % Writer::kPeriod));
    const u32 distance = lane / Writer::kPeriod * kStride;
    if constexpr (Shared::kEvery % (kStride * Writer::kStepsPerBlock) == 0) {
      return (shared.cells + Shared::padded(first))[distance];
    } else {
      return shared.after(first, distance);
    }
  }
};

}  // namespace kgen
