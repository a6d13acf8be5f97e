#include "codegen/kernels/tiled/padding.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace kgen::codegen {
namespace {

int elements_in(int bytes, int size) noexcept {
  return std::max(bytes >> std::countr_zero<unsigned>(size), 1);
}

void choose_padding(const Tile& tile, int size, int cell_bytes, SharedTile& shared) noexcept {
  const TileSide& own = shared.side;
  const TileSide& direct = tile.direct;
  const int line = tile.cells_in(own, own.whole + 1);
  // `stride` is the distance in shared memory, in cells, of one step along the direct side's line.
  const auto* const line_axis = std::find(own.order.begin(), own.order.end(), direct.line_axis());
  const int stride = tile.cells_in(own, static_cast<int>(line_axis - own.order.begin()));
  const int whole_cells = tile.cells_in(direct, direct.whole);

  int every = line;
  int pad = elements_in(kBankBytes, size);
  if (whole_cells == 1) {
    // Neighbouring threads are `every` cells apart. They hit different banks if that distance,
    // once padded, is an odd multiple of `pad`. A warp that spans several lines fills the banks in
    // between, so `pad` can then be 16 bytes, which keeps the stores to shared memory vectorised.
    const bool short_lines = tile.steps[direct.line_axis()] <= kWarpThreads / 2 * direct.width;
    if (short_lines) pad = elements_in(kAccessBytes, size);
    every = stride * direct.width;
    if ((every & (2 * pad - 1)) != 0) pad = 0;
  } else if (stride < line && whole_cells <= tuning::kUnpaddedWholeCells) {
    pad = 0;
  }

  const int cells = tile.cells_in(own, 4);
  const bool pads = pad != 0 && every < cells && (every & (own.width - 1)) == 0 &&
                    (cells + cells / every * pad) * cell_bytes <= kStaticSharedBytes;
  shared.pad_every = static_cast<std::uint16_t>(pads ? every : cells);
  shared.pad_cells = static_cast<std::uint8_t>(pads ? pad : 0);
}

}  // namespace

void avoid_bank_conflicts(Tile& tile, std::span<const int> sizes) noexcept {
  const int cell_bytes = std::accumulate(sizes.begin(), sizes.end(), 0);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    choose_padding(tile, sizes[i], cell_bytes, tile.shared[i]);
  }

  const int line_steps = tile.shared_extents()[tile.direct.line_axis()];
  const bool has_whole_axes = tile.cells_in(tile.direct, tile.direct.whole) != 1;
  const bool is_plain = !has_whole_axes && tile.alignment == 1;
  tile.segment = static_cast<std::uint16_t>(is_plain ? tile.direct.width : line_steps);

  // With elements under 4 bytes, neighbouring output lines share a bank. If each is aligned on its
  // own, they would conflict there. The swizzle gives a warp lines 4 bytes apart.
  tile.swizzle = 1;
  if (tile.alignment == 1 || has_whole_axes) return;
  const int per_word = elements_in(kBankBytes, *std::min_element(sizes.begin(), sizes.end()));
  const int lines = tile.cells_in(tile.direct, 4) / line_steps;
  if (lines % (4 * per_word) == 0) tile.swizzle = static_cast<std::uint8_t>(per_word);
}

}  // namespace kgen::codegen
