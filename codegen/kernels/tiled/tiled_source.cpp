#include "codegen/kernels/tiled/tiled_source.hpp"

#include "codegen/emit/body.hpp"

namespace kgen::codegen {
namespace {

constexpr PerTileAxis<std::string_view> kAxisNames{"kInnerAxis", "kDirectAxis", "kTransposedAxis",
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

/// Declares a transposed operand's side and its tile in shared memory.
void declare_shared(const std::string& name, Dtype dtype, const Tile& tile,
                    const SharedTile& shared, KernelWriter& writer) {
  writer.add_type(
      fmt::format("using {}_side = {};", name,
                  side_type(tile.halo != 0 ? "ExtentsWithHalo" : "Extents", shared.side)));
  writer.add_local(
      fmt::format("__shared__ SharedTile<{0}_side, {1}, /*Every=*/{2}, /*Pad=*/{3}> {0}_tile;",
                  name, storage_type(dtype), shared.pad_every, shared.pad_cells));
}

std::string transposed_input(const std::string& name, const OperandVariant& input,
                             const KernelWriter::Map& map, const TileSide& side, bool prefetch) {
  const bool guarded = needs_guard(input, side);
  return fmt::format(
      "TransposedInput<decltype({0}_tile), Traversal::kThreads, {1},\n"
      "          /*IsAligned=*/{2}, /*Reversed=*/{3}, /*Guarded=*/{4}, /*Prefetch=*/{5}>{{\n"
      "          arguments.{0}_data, {6}, {0}_tile{7}}}",
      name, map.type, input.access == Access::Aligned, input.reversed, guarded, prefetch, map.value,
      guarded ? fmt::format(", geometry.{0}_safe_first, geometry.{0}_safe_count", name) : "");
}

std::string transposed_output(const std::string& name, const OperandVariant& output,
                              const KernelWriter::Map& map, const TileSide& side) {
  return fmt::format(
      "TransposedOutput<Traversal, decltype({0}_tile),\n"
      "          OutputSide<{0}_side, Traversal::kThreads, /*Alignment=*/{1}, /*Partial=*/{2}>, "
      "{3}>{{\n"
      "          arguments.{0}_data, {4}, {0}_tile}}",
      name, output.access == Access::Aligned ? 1 : side.width, side.partial, map.type, map.value);
}

void declare_tile(const Traversal& traversal, const Tile& tile, KernelWriter& writer) {
  writer.add_type(fmt::format("using Extents = {};", per_axis(tile.steps)));
  std::string halo;
  if (tile.halo != 0) {
    writer.add_type(fmt::format("using ExtentsWithHalo = {};", per_axis(tile.shared_extents())));
    halo = fmt::format(", {}, /*Halo=*/{}", kAxisNames[tile.direct.line_axis()], tile.halo);
  }
  writer.add_type(fmt::format("using BlockTile = Tile<Geometry, /*Ranks=*/{}, Extents{}>;",
                              per_axis(tile.ranks), halo));
  writer.add_type(
      fmt::format("using Traversal = DirectSide<OutputSide<{},\n"
                  "    /*Threads=*/{}, /*Alignment=*/{}, /*Partial=*/{}, /*Swizzle=*/{}>,\n"
                  "    /*Segment=*/{}, /*VectorsCrossRows=*/{}>;",
                  side_type("Extents", tile.direct), traversal.max_threads, tile.alignment,
                  tile.direct.partial, tile.swizzle, tile.segment, traversal.vectors_cross_rows));
}

}  // namespace

void render_tiled(const Plan& plan, KernelWriter& writer) {
  const auto tile = plan.variant.traversal.choices<Tile>();
  writer.uses_barriers = true;
  writer.include({"access/l2_prefetch.cuh", "kernels/tiled/tile.cuh",
                  "kernels/tiled/shared_tile.cuh", "kernels/tiled/output_lines.cuh",
                  "kernels/tiled/tiled.cuh"});
  declare_tile(plan.variant.traversal, tile, writer);

  std::vector<std::string> operands;
  const SharedTile* next = tile.shared.data();
  for (const OperandVariant& operand : plan.variant.operands) {
    const std::size_t i = operands.size();
    const bool is_input = i < writer.operation().inputs.size();
    if (!operand.through_shared()) {
      const bool prefetches = tile.l2_prefetch && is_input && operand.access == Access::Aligned;
      operands.push_back(writer.direct_operand(i, prefetches ? "AlignedPrefetch" : ""));
      continue;
    }
    const SharedTile& shared = *next++;
    const std::string& name = writer.operation().operand_name(i);
    declare_shared(name, operand.dtype, tile, shared, writer);
    writer.include(
        {is_input ? "kernels/tiled/transposed_input.cuh" : "kernels/tiled/transposed_output.cuh"});
    operands.push_back(
        is_input ? transposed_input(name, operand, writer.map_of(i), shared.side, tile.l2_prefetch)
                 : transposed_output(name, operand, writer.map_of(i), shared.side));
  }
  writer.call(fmt::format("tiled<kgen_element, Traversal>(BlockTile::of_block(geometry, "
                          "blockIdx.x), {}",
                          tile.alignment != 1 ? "geometry.address" : "Fixed{}"),
              operands);
}

}  // namespace kgen::codegen
