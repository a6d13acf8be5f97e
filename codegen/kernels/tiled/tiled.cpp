#include "codegen/kernels/tiled/tiled.hpp"

#include "codegen/emit/body.hpp"
#include "codegen/kernels/tiled/padding.hpp"
#include "codegen/kernels/tiled/tile_choice.hpp"

namespace kgen::codegen {
namespace {

/// How many elements past either end of a vector a transposed input's 4-byte loads may read.
int overread_margin(const OperandVariant& input) noexcept {
  const int size = info(input.dtype).size;
  return input.access != Access::Aligned && size < 4 ? 4 / size : 0;
}

bool needs_guard(const OperandVariant& input, const TileSide& side) noexcept {
  return side.partial || overread_margin(input) != 0;
}

/// Whether the inputs are nearly dense, so that what an L2 prefetch brings in will be used.
bool inputs_have_few_gaps(const Layout& layout) noexcept {
  const OperandLayout* const inputs = layout.operands.begin();
  return std::all_of(inputs, inputs + layout.inputs, [&](const OperandLayout& input) {
    return input.high - input.low - layout.count <= layout.count / tuning::kElementsPerGap;
  });
}

void choose_accesses(const Layout& layout, const TileAxes& axes, TileChoice& chosen,
                     Variant& variant) noexcept {
  FixedVector<int, tuning::kMaxTransposedInputs> sizes;
  for (std::size_t i = 0; i < axes.transposed.size(); ++i) {
    const SideChoice& reader = chosen.readers[i];
    const AccessChoice choice = choose_access(layout, *reader.operand, reader.split);
    OperandVariant& operand = variant.operands[axes.transposed[i].operand];
    operand.access = choice.access;
    operand.reversed = choice.reversed;
    operand.shared_width = reader.side.width;
    chosen.tile.inputs[i].side = reader.side;
    sizes.push_back(reader.operand->size);
  }
  avoid_bank_conflicts(chosen.tile, sizes);
  chosen.tile.l2_prefetch = inputs_have_few_gaps(layout);

  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (layout.operands[i].low != layout.operands[i].high) variant.mapping(i) = Mapping::Affine;
    if (i < variant.operands.size() && !variant.operands[i].through_shared()) {
      set_access(layout, i, chosen.writer.split, variant.operands[i]);
    }
  }
}

/// Adds the fields that order the blocks, and returns the number of blocks.
std::uint64_t add_grid(const TileAxes& axes, const TileChoice& chosen, Arguments& arguments) {
  const auto tiles = [&](TileAxis axis) {
    return static_cast<std::uint64_t>(chosen.covered[axis] - 1) / chosen.tile.steps[axis] + 1;
  };
  const std::uint64_t along_write = tiles(kWriteAxis);
  const std::uint64_t along_read = tiles(kReadAxis);

  const bool stacks = chosen.tile.steps[kOuterAxis] != 1 &&
                      std::any_of(axes.transposed.begin(), axes.transposed.end(),
                                  [](const auto& input) { return input.fastest == kOuterAxis; });
  const std::uint64_t stack =
      stacks ? std::min<std::uint64_t>(std::bit_floor(tiles(kOuterAxis)), tuning::kTileStack) : 1;

  const SideChoice& reader = chosen.readers[0];
  const bool misaligned =
      (reader.line_stride_bits() & (kCacheLineBytes / reader.operand->size - 1)) != 0;
  const bool read_axis_first = misaligned && along_read * tuning::kReadAxisFirstRatio < along_write;
  const auto [columns, rows] =
      read_axis_first ? std::pair(along_read, along_write) : std::pair(along_write, along_read);

  arguments.add_indices("extents", axes.extents);
  arguments.add_index("stack_shift", std::countr_zero(stack));
  arguments.add_index("read_axis_first", read_axis_first);
  arguments.add_index("grid_columns", columns);
  arguments.add_index("grid_rows", rows);
  arguments.add_divider("by_grid_columns", columns);
  arguments.add_divider("by_grid_rows", rows);
  return columns * rows * ((tiles(kOuterAxis) + stack - 1) & -stack);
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

  if (tile.halo != 0) arguments.add_address_map(layout, tile.alignment, point);
  const TransposedInput* input = tile.inputs.data();
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (plan.variant.mapping(i) == Mapping::Affine) arguments.add_map(layout, i, point);
    if (i >= layout.inputs || !plan.variant.operands[i].through_shared()) continue;
    const TileSide& side = input++->side;
    if (!needs_guard(plan.variant.operands[i], side)) continue;
    const int margin = overread_margin(plan.variant.operands[i]);
    const std::int64_t first = layout.operands[i].low + margin;
    const std::int64_t last = layout.operands[i].high - (side.width - 1) - margin;
    arguments.add_index("safe_first", first, i);
    arguments.add_index("safe_count", std::max<std::int64_t>(last - first + 1, 0), i);
  }
}

constexpr PerTileAxis<std::string_view> kAxisNames{"kInnerAxis", "kWriteAxis", "kReadAxis",
                                                   "kOuterAxis"};

template <class T>
std::string per_axis(const PerTileAxis<T>& values) {
  return fmt::format("PerAxis<{}>", fmt::join(values, ", "));
}

std::string side_type(std::string_view extents, const TileSide& side) {
  PerTileAxis<std::string_view> order;
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = kAxisNames[side.order[i]];
  return fmt::format("Side<{}, {},\n    /*Whole=*/{}, /*Width=*/{}>", extents, per_axis(order),
                     side.whole, side.width);
}

std::string transposed_operand(const Plan& plan, std::size_t operand, const Tile& tile,
                               const TransposedInput& input, KernelWriter& writer) {
  const OperandVariant& variant = plan.variant.operands[operand];
  const std::string& name = writer.operation().operand_name(operand);
  const KernelWriter::Map map = writer.map_of(operand);
  const bool guarded = needs_guard(variant, input.side);
  writer.add_type(
      fmt::format("using {}_side = {};", name,
                  side_type(tile.halo != 0 ? "ExtentsWithHalo" : "Extents", input.side)));
  writer.add_local(
      fmt::format("__shared__ SharedTile<{0}_side, {1}, /*Every=*/{2}, /*Pad=*/{3}> {0}_tile;",
                  name, storage_type(variant.dtype), input.pad_every, input.pad_cells));
  return fmt::format(
      "TransposedInput<decltype({0}_tile), Traversal::kThreads, {1},\n"
      "          /*IsAligned=*/{2}, /*Reversed=*/{3}, /*Guarded=*/{4}, /*Prefetch=*/{5}>{{\n"
      "          arguments.{0}_data, {6}, {0}_tile{7}}}",
      name, map.type, variant.access == Access::Aligned, variant.reversed, guarded,
      tile.l2_prefetch, map.value,
      guarded ? fmt::format(", geometry.{0}_safe_first, geometry.{0}_safe_count", name) : "");
}

void render_tiled(const Plan& plan, KernelWriter& writer) {
  const Traversal& traversal = plan.variant.traversal;
  const auto tile = traversal.choices<Tile>();
  const bool has_halo = tile.halo != 0;
  writer.uses_barriers = true;
  writer.include({"kernels/tile.cuh", "access/l2_prefetch.cuh", "kernels/shared_tile.cuh",
                  "kernels/tiled.cuh"});
  writer.add_type(fmt::format("using Extents = {};", per_axis(tile.steps)));
  if (has_halo) {
    writer.add_type(fmt::format("using ExtentsWithHalo = {};", per_axis(tile.shared_extents())));
  }
  writer.add_type(fmt::format(
      "using BlockTile = Tile<Geometry, /*Ranks=*/{}, Extents{}>;", per_axis(tile.ranks),
      has_halo ? fmt::format(", {}, /*Halo=*/{}", kAxisNames[tile.writer.line_axis()], tile.halo)
               : ""));
  writer.add_type(
      fmt::format("using Traversal = OutputSide<{}, /*Threads=*/{}, /*Segment=*/{},\n"
                  "    /*VectorsCrossRows=*/{}, /*Partial=*/{}, /*Swizzle=*/{}>;",
                  side_type("Extents", tile.writer), traversal.max_threads, tile.segment,
                  traversal.vectors_cross_rows, tile.writer.partial, tile.swizzle));

  std::vector<std::string> operands;
  const TransposedInput* input = tile.inputs.data();
  for (const OperandVariant& operand : plan.variant.operands) {
    const std::size_t i = operands.size();
    const bool prefetches = tile.l2_prefetch && operand.access == Access::Aligned &&
                            i < writer.operation().inputs.size();
    operands.push_back(operand.through_shared()
                           ? transposed_operand(plan, i, tile, *input++, writer)
                           : writer.direct_operand(i, prefetches ? "AlignedPrefetch" : ""));
  }
  writer.call(fmt::format("tiled<kgen_element, Traversal, /*Alignment=*/{}>(\n"
                          "      BlockTile::of_block(geometry, blockIdx.x), {}",
                          has_halo ? tile.alignment : 1, has_halo ? "geometry.address" : "Fixed{}"),
              operands);
}

Rationale explain_tiled(const Plan& plan) {
  const auto tile = plan.variant.traversal.choices<Tile>();
  const auto [inner, write, read, outer] = tile.steps;
  return {
      fmt::format(
          "an input's fastest axis is not the output's, so tiles of {} pass through shared memory",
          inner * outer == 1 ? fmt::format("{} x {}", read, write)
                             : fmt::format("{} x {} x {} x {}", outer, read, write, inner)),
      tile.halo == 0
          ? ""
          : "the output's rows are misaligned, so their ends are written element by element"};
}

}  // namespace

const KernelFamily kTiled{
    .name = "tiled", .render = render_tiled, .configure = fixed_blocks, .explain = explain_tiled};

bool plan_tiled(Layout& layout, Plan& plan) {
  const std::optional<TileAxes> axes = find_tile_axes(layout);
  if (!axes || layout.terms() > tuning::kMaxTermsInTile) return false;
  const std::int64_t shorter = std::min(axes->extents[kWriteAxis], axes->extents[kReadAxis]);
  if (layout.count < tuning::kTinyCall && shorter < tuning::kShortTileAxis) return false;
  TileChoice chosen;
  if (!choose_tile(layout, *axes, chosen)) return false;
  choose_accesses(layout, *axes, chosen, plan.variant);

  Traversal& traversal = plan.variant.traversal;
  traversal.family = &kTiled;
  traversal.max_threads = static_cast<std::uint16_t>(chosen.threads);
  traversal.rank = static_cast<std::uint8_t>(layout.rank());
  traversal.vector_width = chosen.tile.writer.width;
  traversal.unroll = 1;
  traversal.vectors_cross_rows = chosen.writer.split.spanned_axes > 1;
  traversal.set_choices(chosen.tile);

  plan.work = add_grid(*axes, chosen, plan.arguments);
  add_maps(layout, *axes, chosen.tile, plan);
  return true;
}

}  // namespace kgen::codegen
