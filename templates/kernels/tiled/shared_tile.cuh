// A transposed operand's tile in shared memory. It lies in the operand's own order, so the
// operand's side moves whole vectors, and the direct side single elements.
#pragma once

#include "templates/access/pack.cuh"
#include "templates/kernels/tiled/tile.cuh"

namespace kgen {

// Against bank conflicts, `Pad` unused cells follow each `Every` cells.
template <class SideType, class T, int Every, int Pad>
struct alignas(16) SharedTile {
  using Side = SideType;
  using Element = T;
  using Values = Pack<T, Side::kWidth>;
  // Padding narrower than a vector misaligns the vectors, which then move in parts.
  using Part = Pack < T, Pad != 0 && Pad<Side::kWidth ? Pad : int(Side::kWidth)>;
  enum : int { kCells = Side::kVectors * Side::kWidth };
  enum : int { kPerWord = sizeof(T) < 4 ? 4 / sizeof(T) : 1 };

  // `get_anywhere` may read one word past the last cell.
  T cells[kCells + kCells / Every * Pad + kPerWord];

  static constexpr __device__ u32 padded(u32 index) { return index + index / Every * Pad; }

  // The vector at an index that is a multiple of the width.
  __device__ void put(u32 index, const Values& values) {
    Part* const parts = reinterpret_cast<Part*>(cells + padded(index));
    if constexpr (sizeof(Part) == sizeof(Values)) {
      *parts = values;
    } else {
#pragma unroll
      for (int i = 0; i < Values::kWords; i += Part::kWords) {
        Part part;
        memcpy(&part, values.words + i, sizeof part);
        parts[i / Part::kWords] = part;
      }
    }
  }
  __device__ Values get(u32 index) const {
    const Part* const parts = reinterpret_cast<const Part*>(cells + padded(index));
    Values values;
#pragma unroll
    for (int i = 0; i < Values::kWords; i += Part::kWords) {
      const Part part = parts[i / Part::kWords];
      memcpy(values.words + i, &part, sizeof part);
    }
    return values;
  }

  // The vector at any index. Small elements are read as the words that cover them.
  __device__ Values get_anywhere(u32 index) const {
    Values values{};
    if constexpr (kPerWord == 1 || sizeof(Values) < 4) {
#pragma unroll
      for (int i = 0; i < Side::kWidth; ++i) values.set(i, cells[padded(index + i)]);
    } else {
      const auto word = [&](int i) {
        const T* const first = cells + padded((index / kPerWord + i) * kPerWord);
        return reinterpret_cast<const Pack<T, kPerWord>*>(first)->words[0];
      };
#pragma unroll
      for (int i = 0; i < Values::kWords; ++i)
        values.words[i] = funnel_right(word(i), word(i + 1), index % kPerWord * 8 * sizeof(T));
    }
    return values;
  }

  // The cell of element `i` in one of the direct side's vectors.
  template <class Vector>
  __device__ T& at(const Vector& vector, int i) {
    if constexpr (Vector::Side::kWholeCells == 1) {
      return along_line_axis(vector, i);
    } else {
      return across_whole_axes(vector, i);
    }
  }

  // The elements are a constant distance apart, so only the first needs an index. If no padding
  // falls between them the rest are immediate offsets, and otherwise each costs one comparison.
  template <class Vector>
  __device__ T& along_line_axis(const Vector& vector, int i) {
    using Direct = typename Vector::Side;
    constexpr u32 kStride = Side::stride(Direct::kLineAxis);
    const u32 first = index_of<false>(vector.cell());
    const u32 distance = i * kStride;
    T* const from = cells + padded(first);
    if constexpr (Every % (kStride * Direct::kSegment) == 0) {
      return from[distance];
    } else {
      const bool one_more_pad = first % Every >= Every - distance % Every;
      return (one_more_pad ? from + Pad : from)[padded(distance)];
    }
  }

  // The vector crosses the ends of a short axis. Only each pass along that axis needs an index, and
  // one comparison tells which of two passes an element is in. Padding here comes after each line,
  // so it can go into the strides.
  template <class Vector>
  __device__ T& across_whole_axes(const Vector& vector, int i) {
    using Direct = typename Vector::Side;
    static_assert(Pad == 0 || Every == Side::kLineCells);
    constexpr i32 kExtent = Direct::kFirstExtent;
    constexpr i32 kStride = padded(Side::stride(Direct::kFirstAxis));
    const i32 first = vector.position % kExtent;
    const auto start_of = [&](u32 pass) {
      const u32 position = vector.position / kExtent + pass;
      return i32(index_of<true>(Direct::template cell<kExtent>(vector.line, position))) +
             first * kStride;
    };
    const i32 start = first < kExtent - i % kExtent ? start_of(i / kExtent)
                                                    : start_of(i / kExtent + 1) - kExtent * kStride;
    return cells[start + i % kExtent * kStride];
  }

  template <bool Padded>
  static __device__ u32 index_of(const Cell& cell) {
    enum : u32 {
      kDirect = stride<Padded>(kDirectAxis),
      kTransposed = stride<Padded>(kTransposedAxis),
      kOuter = stride<Padded>(kOuterAxis)
    };
    return cell.at[kInnerAxis] + cell.at[kDirectAxis] * kDirect +
           cell.at[kTransposedAxis] * kTransposed + cell.at[kOuterAxis] * kOuter;
  }
  template <bool Padded>
  static constexpr __device__ u32 stride(int axis) {
    return Padded ? padded(Side::stride(axis)) : Side::stride(axis);
  }
};

// What an operand has to do before the expression runs, or after.
template <class Operand>
struct SharedMemoryUse {
  enum : bool { kFills = false, kDrains = false };
};

}  // namespace kgen
