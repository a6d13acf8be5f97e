// All that a kernel's source depends on, apart from its operation. Fields that a shape does not use
// stay zero, so that equal kernels have equal variants.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "codegen/types/dtype.hpp"
#include "kgen/operand.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

/// The walks in templates/. Ragged is a form of the strided shape and Multi of the flat one.
enum class KernelFamily : std::uint8_t { Flat, Strided, Ragged, Tiled, General, Multi };

constexpr std::string_view family_name(KernelFamily shape) noexcept {
  constexpr std::array kNames{"flat", "strided", "strided", "tiled", "general", "multi"};
  return kNames[static_cast<std::size_t>(shape)];
}

/// How a thread reaches the lanes of a run, which are consecutive positions of the iteration.
enum class Access : std::uint8_t {
  Scalar,     ///< The value is an argument.
  Aligned,    ///< Neighbours in memory, in one access.
  Unaligned,  ///< Neighbours in memory, starting anywhere.
  Repeated,   ///< One element.
  PerRow,     ///< One element for each of the two rows that the run may touch.
  Scattered,  ///< One access a lane.
};

/// How a position becomes an offset.
enum class Mapping : std::uint8_t {
  Fixed,   ///< Always zero.
  Linear,  ///< The position itself.
  Affine,  ///< By strides, which are arguments.
};

/// The groups of axes that a tile spans; see templates/kernels/tile.cuh.
enum TileAxis : std::uint8_t { kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis };

template <class T>
using PerTileAxis = std::array<T, 4>;

/// How the outputs, or one staged input, go through a tile.
struct TileSide {
  PerTileAxis<TileAxis> order{};
  std::uint8_t whole = 0;  ///< How many of the first groups lie in the tile entirely.
  std::uint8_t lanes = 0;
  bool partial = false;  ///< A line may end inside a run.

  TileAxis along() const noexcept { return order[whole]; }

  friend bool operator==(const TileSide&, const TileSide&) = default;
};

struct OperandVariant {
  Dtype dtype{};
  Access access = Access::Scalar;
  Mapping mapping = Mapping::Fixed;
  bool reversed = false;  ///< Later lanes are at lower addresses.
  TileSide side{};        ///< Has lanes only if the input is staged through shared memory.

  bool staged() const noexcept { return side.lanes != 0; }

  /// The most elements that a staged run's loads take in on either side of it.
  int margin() const noexcept {
    const int size = info(dtype).size;
    return access != Access::Aligned && size < 4 ? 4 / size : 0;
  }

  /// Whether it is staged by reads that take in more than they need.
  bool overreads() const noexcept { return side.partial || (staged() && margin() != 0); }

  friend bool operator==(const OperandVariant&, const OperandVariant&) = default;
};

struct TileVariant {
  PerTileAxis<std::uint16_t> steps{};  ///< The tile's extents, without the halo.
  PerTileAxis<std::uint8_t> ranks{};
  std::uint16_t threads = 0;
  TileSide writer{};
  std::uint8_t halo = 0;        ///< Extra steps along the writer's lines, to align them...
  std::uint16_t alignment = 0;  ///< ...to this many elements.

  /// The extents of what shared memory holds.
  PerTileAxis<int> box() const noexcept {
    PerTileAxis<int> extents{steps[kInnerAxis], steps[kWriteAxis], steps[kReadAxis],
                             steps[kOuterAxis]};
    extents[writer.along()] += halo;
    return extents;
  }

  friend bool operator==(const TileVariant&, const TileVariant&) = default;
};

struct WalkVariant {
  TileVariant tile{};
  KernelFamily family = KernelFamily::Flat;
  std::uint8_t rank = 0;
  std::uint8_t vector_width = 0;  ///< Positions in a run.
  std::uint8_t unroll = 0;        ///< Runs that a thread has in flight.
  bool vectors_cross_rows = false;
  bool index64 = false;  ///< Indices have 64 bits.
  bool exact = false;    ///< The geometry is part of the source.
  Mapping index_mapping = Mapping::Fixed;
  std::uint8_t shape_rank = 0;  ///< Room for the caller's own axes, if `coord` is used.
  bool l2_prefetch = false;     ///< See templates/access/l2_prefetch.cuh.

  friend bool operator==(const WalkVariant&, const WalkVariant&) = default;
};

struct Variant {
  WalkVariant walk;
  FixedVector<OperandVariant, kMaxOperands> operands;

  friend bool operator==(const Variant&, const Variant&) = default;
};

}  // namespace kgen::codegen
