#include "codegen/kernels/tiled/padding.hpp"

#include <algorithm>

#include "codegen/plan/vectorize.hpp"
#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

constexpr int kBankBytes = 4;
constexpr int kHalfWarp = 16;

/// What every GPU gives a block, less some room to align the tiles.
constexpr int kStaticSharedBytes = 47 << 10;

/// The cells in the first groups of a side.
int cells_in(const PerTileAxis<int>& box, const TileSide& side, int tile_axes) noexcept {
  int cells = 1;
  for (int i = 0; i < tile_axes; ++i) cells *= box[side.order[i]];
  return cells;
}

int staged_bytes(const Variant& variant) noexcept {
  int bytes = 0;
  for (const OperandVariant& operand : variant.operands) {
    if (operand.staged()) bytes += info(operand.dtype).size;
  }
  return bytes;
}

int writer_period(const TileVariant& tile) noexcept {
  return cells_in(tile.box(), tile.writer, tile.writer.whole);
}

}  // namespace

Padding choose_padding(const Variant& variant, const OperandVariant& input) noexcept {
  const TileVariant& tile = variant.walk.tile;
  const PerTileAxis<int> box = tile.box();
  const TileSide& reader = input.side;
  const TileAxis along = tile.writer.along();
  const int size = info(input.dtype).size;
  const int line = cells_in(box, reader, reader.whole + 1);
  const int stride =
      cells_in(box, reader,
               static_cast<int>(std::find(reader.order.begin(), reader.order.end(), along) -
                                reader.order.begin()));
  const int period = writer_period(tile);

  Padding padding{line, std::max(kBankBytes / size, 1)};
  if (period == 1) {
    // Neighbouring threads read a run's worth of strides apart, so make that an odd number of
    // units. If a warp spans several lines, those fill the banks inside a wide unit, and wide
    // units keep the stores wide.
    const bool short_lines = tile.steps[along] <= kHalfWarp * tile.writer.lanes;
    const int unit = short_lines ? kAccessBytes / size : padding.cells;
    padding = {stride * tile.writer.lanes, unit};
    if (padding.every % (2 * unit) != 0) padding.cells = 0;
  } else if (stride < line && period <= 4) {
    padding.cells = 0;  // Threads move along a few lines together, each at a word of its own.
  }

  const int cells = cells_in(box, reader, 4);
  const int padded = cells + cells / padding.every * padding.cells;
  const bool fits = padded * staged_bytes(variant) <= kStaticSharedBytes;
  if (padding.cells == 0 || padding.every % reader.lanes != 0 || !fits) return {cells, 0};
  return padding;
}

int line_spread(const Variant& variant) noexcept {
  const TileVariant& tile = variant.walk.tile;
  if (tile.halo == 0 || writer_period(tile) != 1) return 1;
  int spread = 1;
  for (const OperandVariant& operand : variant.operands) {
    if (operand.staged()) spread = std::max(spread, kBankBytes / info(operand.dtype).size);
  }
  const PerTileAxis<int> box = tile.box();
  const int lines = cells_in(box, tile.writer, 4) / box[tile.writer.along()];
  return lines % (4 * spread) == 0 ? spread : 1;
}

int steps_per_block(const TileVariant& tile) noexcept {
  const bool runs_are_blocks = writer_period(tile) == 1 && tile.halo == 0;
  return runs_are_blocks ? tile.writer.lanes : tile.box()[tile.writer.along()];
}

}  // namespace kgen::codegen
