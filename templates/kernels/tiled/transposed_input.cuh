// A transposed input: the block loads its tile into shared memory, in the input's own order.
#pragma once

#include "templates/access/l2_prefetch.cuh"
#include "templates/kernels/tiled/shared_tile.cuh"

namespace kgen {

// A load may over-read: past the end of a line or, for misaligned elements under 4 bytes, to the
// aligned words around the vector. The input is then `Guarded`. Vectors at the `safe_count` offsets
// from `safe_first` stay inside the view's span; the few others are read element by element.
template <class Shared, int Threads, class Map, bool IsAligned, bool Reversed, bool Guarded,
          bool Prefetch>
struct TransposedInput {
  using Side = typename Shared::Side;
  using T = typename Shared::Element;
  using Values = typename Shared::Values;
  using Index = decltype(Map::origin);
  enum : int { kWidth = Side::kWidth, kUnroll = (Side::kVectors + Threads - 1) / Threads };
  enum : bool { kThreadsDivideTile = Side::kVectors % Threads == 0 };
  enum : bool { kShifted = !IsAligned && sizeof(T) < 4 };
  // What one load instruction brings.
  using Piece = Pack<T, IsAligned ? kWidth : kShifted ? 4 / sizeof(T) : 1>;
  enum : int { kPieces = sizeof(Values) / sizeof(Piece) + kShifted };

  const T* data;
  Map map;
  Shared& shared;
  Index safe_first;
  Index safe_count;
  Piece fetched[kUnroll][kPieces];
  u32 bytes_past_word[kUnroll];
  u32 skipped;  // A bit for each vector that was not safe.

  static __device__ Cell cell_of(u32 vector, u32 i = 0) {
    return Side::cell(vector / Side::kVectorsPerLine, vector % Side::kVectorsPerLine * kWidth + i);
  }

  template <int... I>
  static __device__ void load(Piece* to, const Piece* from, Sequence<I...>) {
    ((to[I] = load_pack<Prefetch>(from + I)), ...);
  }

  template <int... Word>
  static __device__ Values joined(const Piece* pieces, u32 bytes, Sequence<Word...>) {
    if constexpr (kShifted) {
      return {{funnel_right(pieces[Word].words[0], pieces[Word + 1].words[0], 8 * bytes)...}};
    } else {
      return {{pieces[Word / Piece::kWords].words[Word % Piece::kWords]...}};
    }
  }

  template <class Tile>
  __device__ void start_loads(const Tile& tile) {
#pragma unroll
    for (int n = 0; n < kUnroll; ++n) {
      const u32 vector = n * Threads + threadIdx.x;
      const Cell cell = cell_of(vector);
      const Index lowest = map(tile.point(cell)) - (Reversed ? kWidth - 1 : 0);
      const bool is_wanted =
          (kThreadsDivideTile || vector < Side::kVectors) && tile.in_bounds(cell);
      const bool is_safe = !Guarded || lowest - safe_first < safe_count;
      const T* const first = data + as_signed(lowest);
      const u32 past = bytes_past_word[n] = kShifted ? u64(first) % 4 : 0;
      if (is_wanted && is_safe) {
        load(fetched[n], reinterpret_cast<const Piece*>(first - past / sizeof(T)),
             MakeSequence<kPieces>());
      }
      skipped |= u32(is_wanted && !is_safe) << n;
    }
  }

  template <class Tile>
  __device__ void fill_shared(const Tile& tile) {
#pragma unroll
    for (int n = 0; n < kUnroll; ++n) {
      Values values = joined(fetched[n], bytes_past_word[n], MakeSequence<Values::kWords>());
      if constexpr (Reversed) values = values.reversed();
      const u32 vector = n * Threads + threadIdx.x;
      if (kThreadsDivideTile || vector < Side::kVectors) shared.put(vector * kWidth, values);
    }
    if constexpr (Guarded) {
#pragma unroll 1
      for (u32 i = 0; skipped >> i / kWidth != 0; ++i) {
        const u32 vector = i / kWidth * Threads + threadIdx.x;
        const Cell cell = cell_of(vector, i % kWidth);
        if ((skipped >> i / kWidth & 1) == 0 || !tile.in_bounds(cell)) continue;
        shared.cells[Shared::padded(vector * kWidth + i % kWidth)] =
            data[as_signed(map(tile.point(cell)))];
      }
    }
  }

  template <class Vector>
  __device__ void fetch(int, const Vector&) {}

  template <class Vector>
  __device__ T element(int, const Vector& vector, int i) const {
    return shared.at(vector, i);
  }
};

template <class Shared, int Threads, class Map, bool IsAligned, bool Reversed, bool Guarded,
          bool Prefetch>
struct SharedMemoryUse<
    TransposedInput<Shared, Threads, Map, IsAligned, Reversed, Guarded, Prefetch>> {
  enum : bool { kFills = true, kDrains = false };
};

}  // namespace kgen
