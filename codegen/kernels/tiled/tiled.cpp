#include "codegen/kernels/tiled/tiled.hpp"

#include <algorithm>
#include <bit>

#include "codegen/kernels/tiled/tile_shape.hpp"
#include "codegen/plan/tuning.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

/// In a call this small with a group this short, the cache does a tile's work for less.
constexpr std::int64_t kFewElements = 1 << 14;
constexpr std::int64_t kShortGroup = 16;

constexpr int kCacheLineBytes = 128;

/// Whether most of what lies beside an input's elements will be read too.
bool inputs_have_few_gaps(const Layout& layout) noexcept {
  const OperandLayout* const inputs = layout.operands.begin();
  return std::all_of(inputs, inputs + layout.lead, [&](const OperandLayout& track) {
    return track.high - track.low - layout.count <= layout.count / 4;
  });
}

void choose_accesses(const Layout& layout, const TileAxes& tile_axes, const TileShape& shape,
                     Variant& variant) noexcept {
  for (std::size_t i = 0; i < tile_axes.staged.size(); ++i) {
    const SideChoice& reader = shape.readers[i];
    const AccessChoice how = choose_access(layout, *reader.track, reader.split);
    OperandVariant& operand = variant.operands[tile_axes.staged[i].operand];
    operand.access = how.access;
    operand.reversed = how.reversed;
    operand.side = reader.side;
  }
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    OperandVariant& operand = variant.operands[i];
    if (!operand.staged()) set_access(layout, i, shape.writer.split, operand);
    if (layout.operands[i].low != layout.operands[i].high) operand.mapping = Mapping::Affine;
  }
  if (layout.operands.size() > variant.operands.size())
    variant.walk.index_mapping = Mapping::Affine;
}

/// Writes the tiling and returns the number of tiles. The layout's axes are in the groups' order.
std::uint64_t put_tiling(const Layout& layout, const TileAxes& tile_axes, const TileShape& shape,
                         GeometryWriter& geometry) noexcept {
  const auto tiles = [&](TileAxis group) {
    return static_cast<std::uint64_t>(shape.reach[group] - 1) / shape.tile.steps[group] + 1;
  };
  const std::uint64_t tiles_x = tiles(kWriteAxis);
  const std::uint64_t tiles_y = tiles(kReadAxis);
  for (const std::int64_t extent : tile_axes.extents) geometry.put(extent);

  // An input that runs along Z needs its neighbours there to be read at about the same time.
  const bool stacks =
      shape.tile.steps[kOuterAxis] != 1 &&
      std::any_of(tile_axes.staged.begin(), tile_axes.staged.end(),
                  [](const TileAxes::SharedInput& input) { return input.fastest == kOuterAxis; });
  const std::uint64_t stack =
      stacks ? std::min<std::uint64_t>(std::bit_floor(tiles(kOuterAxis)), tuning::kTileStack) : 1;
  geometry.put(std::countr_zero(stack));

  // Lines that start anywhere share cache lines with the next tile in Y, which must then come soon.
  const SideChoice& reader = shape.readers[0];
  const bool misaligned =
      (reader.strides_between_lines() & (kCacheLineBytes / reader.track->size - 1)) != 0;
  const bool rows_lie_in_y = misaligned && tiles_y * tuning::kLopsided < tiles_x;
  const auto [row_length, rows] =
      rows_lie_in_y ? std::pair(tiles_y, tiles_x) : std::pair(tiles_x, tiles_y);
  geometry.put(rows_lie_in_y);
  geometry.put(row_length);
  geometry.put(rows);
  geometry.put_divider(row_length);
  geometry.put_divider(rows);

  // The first axis of a group has none before it to divide by.
  std::size_t axis = 0;
  for (const AxisList& axes : tile_axes.axes) {
    for (std::size_t i = 0; i < axes.size(); ++i, ++axis) {
      geometry.put_divider(i == 0 ? 1 : layout.extents[axis - 1]);
    }
  }
  return tiles_x * tiles_y * ((tiles(kOuterAxis) + stack - 1) & -stack);
}

void put_safe_range(const OperandLayout& track, const OperandVariant& input,
                    GeometryWriter& geometry) noexcept {
  const int lanes = input.side.lanes;
  const int margin = input.margin();
  const std::int64_t first = track.low + margin;
  const std::int64_t last = track.high - (lanes - 1) - margin;
  geometry.put(first);
  geometry.put(std::max<std::int64_t>(last - first + 1, 0));
}

void put_maps(const Layout& layout, const Variant& variant, std::uint32_t group_starts,
              GeometryWriter& geometry) noexcept {
  const OperandLayout& lead = layout.lead_operand();
  if (variant.walk.tile.halo != 0) {
    geometry.put_map(layout, lead, lead.address & (variant.walk.tile.alignment - 1), group_starts);
  }
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    const OperandLayout& track = layout.operands[i];
    if (track.low == track.high) continue;
    geometry.put_map(layout, track, track.origin, group_starts);
    if (i < layout.lead && variant.operands[i].overreads()) {
      put_safe_range(track, variant.operands[i], geometry);
    }
  }
}

}  // namespace

bool plan_tiled(Layout& layout, const TileAxes& tile_axes, Plan& plan,
                GeometryWriter& geometry) noexcept {
  if (layout.count < kFewElements &&
      std::min(tile_axes.extents[kWriteAxis], tile_axes.extents[kReadAxis]) < kShortGroup) {
    return false;
  }
  TileShape shape;
  if (layout.terms() > tuning::kMostTermsInTile || !choose_tile(layout, tile_axes, shape))
    return false;

  WalkVariant& walk = plan.variant.walk;
  walk.family = KernelFamily::Tiled;
  walk.tile = shape.tile;
  walk.rank = static_cast<std::uint8_t>(layout.rank());
  walk.vector_width = shape.tile.writer.lanes;
  walk.unroll = 1;
  walk.vectors_cross_rows = shape.writer.split.span > 1;
  walk.l2_prefetch = inputs_have_few_gaps(layout);
  choose_accesses(layout, tile_axes, shape, plan.variant);

  AxisList order;
  std::uint32_t group_starts = 0;
  for (const AxisList& axes : tile_axes.axes) {
    if (!axes.empty()) group_starts |= 1U << order.size();
    for (const std::uint8_t axis : axes) order.push_back(axis);
  }
  layout.permute(order);
  plan.work = put_tiling(layout, tile_axes, shape, geometry);
  put_maps(layout, plan.variant, group_starts, geometry);
  return true;
}

}  // namespace kgen::codegen
