// The tiled family's plan, in the order in which it is made: the tile's axes (tile_axes), each
// side's order and vectors (tile_sides), the tile's extents (tile_size), and its padding (padding).
#include "codegen/kernels/tiled/tiled.hpp"

#include "codegen/kernels/tiled/padding.hpp"
#include "codegen/kernels/tiled/tile_size.hpp"
#include "codegen/kernels/tiled/tiled_source.hpp"

namespace kgen::codegen {
namespace {

/// Whether the inputs are nearly dense, so that what an L2 prefetch brings in will be used.
bool inputs_have_few_gaps(const Layout& layout) noexcept {
  const OperandLayout* const inputs = layout.operands.begin();
  return std::all_of(inputs, inputs + layout.inputs, [&](const OperandLayout& input) {
    return input.high - input.low - layout.count <= layout.count / tuning::kElementsPerGap;
  });
}

Tile make_tile(const Layout& layout, const TileAxes& axes, const TileSides& sides,
               const TileSize& size) noexcept {
  Tile tile;
  for (const TileAxis axis : {kInnerAxis, kDirectAxis, kTransposedAxis, kOuterAxis}) {
    tile.steps[axis] = static_cast<std::uint16_t>(size.steps[axis]);
    tile.ranks[axis] = static_cast<std::uint8_t>(axes.parts[axis].size());
  }
  tile.direct = sides.direct().side;
  tile.halo = static_cast<std::uint8_t>(size.halo);
  tile.alignment = static_cast<std::uint16_t>(size.alignment);
  tile.l2_prefetch = inputs_have_few_gaps(layout);

  FixedVector<int, tuning::kMaxTransposed> element_sizes;
  for (const SideChoice& choice : sides.transposed()) {
    tile.shared[element_sizes.size()].side = choice.side;
    element_sizes.push_back(choice.operand->size);
  }
  avoid_bank_conflicts(tile, element_sizes);
  return tile;
}

void choose_accesses(const Layout& layout, const TileAxes& axes, const TileSides& sides,
                     Variant& variant) noexcept {
  for (std::size_t i = 0; i < axes.transposed.size(); ++i) {
    const SideChoice& choice = sides.transposed()[i];
    const AccessChoice how = choose_access(layout, *choice.operand, choice.split);
    OperandVariant& operand = variant.operands[axes.transposed[i].operand];
    operand.access = choice.split.peels_lines ? Access::Unaligned : how.access;
    operand.reversed = how.reversed;
    operand.shared_width = choice.side.width;
  }
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (layout.operands[i].low != layout.operands[i].high) variant.mapping(i) = Mapping::Affine;
    if (i < variant.operands.size() && !variant.operands[i].through_shared()) {
      set_access(layout, i, sides.direct().split, variant.operands[i]);
    }
  }
}

/// Adds the fields that order the blocks, and returns the number of blocks.
std::uint64_t add_grid(const TileAxes& axes, const TileSides& sides, const TileSize& size,
                       Arguments& arguments) {
  PerTileAxis<std::uint64_t> tiles{};
  for (const TileAxis axis : {kInnerAxis, kDirectAxis, kTransposedAxis, kOuterAxis})
    tiles[axis] = static_cast<std::uint64_t>((size.covered[axis] - 1) / size.steps[axis] + 1);
  const bool stacks = size.steps[kOuterAxis] != 1 && axes.has_three_orders();
  const std::uint64_t stack =
      stacks ? std::min<std::uint64_t>(std::bit_floor(tiles[kOuterAxis]), tuning::kTileStack) : 1;

  const SideChoice& first = sides.transposed()[0];
  const bool misaligned =
      (first.line_stride_bits() & (first.operand->elements_in(kCacheLineBytes) - 1)) != 0;
  const bool transposed_first =
      misaligned && tiles[kTransposedAxis] * tuning::kTransposedFirstRatio < tiles[kDirectAxis];
  const std::uint64_t columns = tiles[transposed_first ? kTransposedAxis : kDirectAxis];
  const std::uint64_t rows = tiles[transposed_first ? kDirectAxis : kTransposedAxis];

  arguments.add_indices("extents", axes.extents);
  arguments.add_index("stack_shift", std::countr_zero(stack));
  arguments.add_index("transposed_first", transposed_first);
  arguments.add_index("grid_columns", columns);
  arguments.add_index("grid_rows", rows);
  arguments.add_divider("by_grid_columns", columns);
  arguments.add_divider("by_grid_rows", rows);
  return columns * rows * ((tiles[kOuterAxis] + stack - 1) & -stack);
}

/// Reorders the layout's axes to match the tile's, and adds the fields that map cells to offsets.
void add_maps(Layout& layout, const TileAxes& axes, const Tile& tile, Plan& plan) {
  Arguments& arguments = plan.arguments;
  arguments.declare(FieldType::Divider, "by_previous_extent", layout.rank());
  AxisList order;
  Arguments::PointFormat point{.rank = layout.rank(), .restarts = 0};
  for (const AxisList& parts : axes.parts) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (i == 0) point.restarts |= 1U << order.size();
      arguments.put_divider(i == 0 ? 1 : layout.extents[parts[i - 1]]);
      order.push_back(parts[i]);
    }
  }
  layout.permute(order);

  if (tile.alignment != 1) arguments.add_address_map(layout, tile.alignment, point);
  const SharedTile* shared = tile.shared.data();
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (plan.variant.mapping(i) == Mapping::Affine) arguments.add_map(layout, i, point);
    if (i >= layout.inputs || !plan.variant.operands[i].through_shared()) continue;
    const TileSide& side = shared++->side;
    if (!needs_guard(plan.variant.operands[i], side)) continue;
    const int margin = overread_margin(plan.variant.operands[i]);
    const std::int64_t first = layout.operands[i].low + margin;
    const std::int64_t last = layout.operands[i].high - (side.width - 1) - margin;
    arguments.add_index("safe_first", first, i);
    arguments.add_index("safe_count", std::max<std::int64_t>(last - first + 1, 0), i);
  }
}

/// What about the tile keeps the kernel from being faster, if anything.
std::string cost_of(const Tile& tile) {
  const auto is_third_order = [](const SharedTile& shared) {
    return shared.side.order[1] == kOuterAxis;
  };
  if (std::any_of(tile.shared.begin(), tile.shared.end(), is_third_order))
    return "the operands lie in three orders, so a tile has room for only short lines of each";
  // Only bytes have the widest vectors, and a block is two whole axes besides the inner one.
  const bool has_blocks_of_bytes = tile.direct.width == kAccessBytes && tile.direct.whole > 2;
  const int block = tile.cells_in(tile.direct, tile.direct.whole);
  if (has_blocks_of_bytes && block > tuning::kFastByteBlock)
    return fmt::format("bytes in blocks of {} take more index arithmetic than memory can hide",
                       block);
  return tile.alignment != 1 ? kPeelingCost : "";
}

Rationale explain_tiled(const Plan& plan) {
  const auto tile = plan.variant.traversal.choices<Tile>();
  const auto [inner, direct, transposed, outer] = tile.steps;
  return {
      fmt::format("the operands' fastest axes differ, so tiles of {} pass through shared memory",
                  inner * outer == 1
                      ? fmt::format("{} x {}", transposed, direct)
                      : fmt::format("{} x {} x {} x {}", outer, transposed, direct, inner)),
      cost_of(tile)};
}

}  // namespace

const KernelFamily kTiled{
    .name = "tiled", .render = render_tiled, .configure = fixed_blocks, .explain = explain_tiled};

// Every call with new sizes runs this, so all of it is inlined. It must format no text.
[[gnu::flatten]] bool plan_tiled(Layout& layout, Plan& plan) {
  TileAxes axes;
  if (!find_tile_axes(layout, axes) || layout.terms() > tuning::kMaxTermsInTile) return false;
  const std::int64_t shorter = std::min(axes.extents[kDirectAxis], axes.extents[kTransposedAxis]);
  if (layout.count < tuning::kTinyCall && shorter < tuning::kShortTileAxis) return false;
  const TileSides sides(layout, axes);
  const std::optional<TileSize> size = size_tile(layout, axes, sides);
  if (!size) return false;
  const Tile tile = make_tile(layout, axes, sides, *size);
  choose_accesses(layout, axes, sides, plan.variant);

  Traversal& traversal = plan.variant.traversal;
  traversal.family = &kTiled;
  traversal.max_threads = static_cast<std::uint16_t>(size->threads);
  traversal.rank = static_cast<std::uint8_t>(layout.rank());
  traversal.vector_width = tile.direct.width;
  traversal.unroll = 1;
  traversal.vectors_cross_rows = sides.direct().split.spanned_axes > 1;
  traversal.set_choices(tile);

  plan.work = add_grid(axes, sides, *size, plan.arguments);
  add_maps(layout, axes, tile, plan);
  return true;
}

}  // namespace kgen::codegen
