// The tiled family's choices. templates/kernels/tile.cuh defines a tile's axes, cells and lines.
#pragma once

#include <array>

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {

enum TileAxis : std::uint8_t { kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis };

template <class T>
using PerTileAxis = std::array<T, 4>;

/// How the outputs, or one transposed input, go through a tile.
struct TileSide {
  PerTileAxis<TileAxis> order{};  ///< Fastest first.
  std::uint8_t whole = 0;         ///< How many of the first axes are whole: one tile covers them.
  std::uint8_t width = 0;         ///< The vector width.
  bool partial = false;           ///< A line may end inside a vector.

  TileAxis line_axis() const noexcept { return order[whole]; }
};

/// An input that goes through shared memory, with `pad_cells` of padding per `pad_every` cells.
struct TransposedInput {
  TileSide side{};
  std::uint8_t pad_cells = 0;
  std::uint16_t pad_every = 0;
};

struct Tile {
  PerTileAxis<std::uint16_t> steps{};  ///< The tile's extents, without the halo.
  PerTileAxis<std::uint8_t> ranks{};   ///< How many of the layout's axes each is made of.
  TileSide writer{};
  std::uint8_t halo = 0;        ///< Extra steps before the writer's lines, so that they can shift.
  std::uint16_t alignment = 0;  ///< Each such line shifts back to a multiple of this many elements.
  std::uint16_t segment = 0;    ///< See OutputSide in templates/kernels/tiled.cuh.
  std::uint8_t swizzle = 0;     ///< Likewise.
  bool l2_prefetch = false;
  std::array<TransposedInput, tuning::kMaxTransposedInputs> inputs{};  ///< In the operands' order.

  /// The extents of what shared memory holds.
  PerTileAxis<int> shared_extents() const noexcept {
    PerTileAxis<int> extents{steps[0], steps[1], steps[2], steps[3]};
    extents[writer.line_axis()] += halo;
    return extents;
  }
};

}  // namespace kgen::codegen
