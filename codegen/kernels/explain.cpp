#include "codegen/kernels/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/plan/layout.hpp"
#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

std::string describe_access(const OperandVariant& operand, int lanes) {
  const int size = info(operand.dtype).size;
  if (operand.staged()) lanes = operand.side.lanes;
  std::string text;
  switch (operand.access) {
    case Access::Scalar:
      return "passed by value";
    case Access::Aligned:
      text = fmt::format("aligned, {} bytes an access", lanes * size);
      break;
    case Access::Unaligned:
      text = fmt::format("misaligned, {} bytes in several accesses", lanes * size);
      break;
    case Access::Repeated:
    case Access::PerRow:
      return "broadcast along rows";
    case Access::Scattered:
      text = fmt::format("scattered, {} bytes an access", size);
      break;
  }
  return text + (operand.reversed ? ", reversed" : "") +
         (operand.staged() ? ", through shared memory" : "");
}

std::string describe_reason(const WalkVariant& walk) {
  const PerTileAxis<std::uint16_t>& steps = walk.tile.steps;
  switch (walk.family) {
    case KernelFamily::Tiled:
      return fmt::format(
          "an input's fastest axis is not the output's, so tiles of {} pass through shared memory",
          steps[kInnerAxis] * steps[kOuterAxis] == 1
              ? fmt::format("{} x {}", steps[kReadAxis], steps[kWriteAxis])
              : fmt::format("{} x {} x {} x {}", steps[kOuterAxis], steps[kReadAxis],
                            steps[kWriteAxis], steps[kInnerAxis]));
    case KernelFamily::Ragged:
      return "the output's rows are long and start anywhere, so each is aligned on its own";
    case KernelFamily::Strided:
      return walk.vectors_cross_rows
                 ? "the axes do not merge and rows are short, so accesses run on into the next row"
                 : "the operands are not all one dense line, and no input is worth a tile";
    default:
      return "each operand is one dense line, or one element";
  }
}

void add_costs(const std::string& name, const OperandVariant& operand, const OperandLayout& track,
               const Layout& layout, std::vector<std::string>& costs) {
  const bool is_large = track.high - track.low >= layout.count / 2;
  const auto has_stride = [&](std::int64_t stride) {
    return std::count(track.strides.begin(), track.strides.begin() + layout.rank(), stride) != 0;
  };
  if (operand.access == Access::Scalar || !is_large) return;
  if (!has_stride(1) && !has_stride(-1)) {
    costs.push_back(fmt::format(
        "{} has no axis of stride 1, so memory also moves the gaps between its elements", name));
  } else if (operand.access == Access::Unaligned) {
    costs.push_back(fmt::format(
        "{} is misaligned: its address and outer strides are not multiples of 16 bytes, or not "
        "offset like the output's",
        name));
  } else if (operand.access == Access::Scattered ||
             (!operand.staged() && std::abs(track.strides[0]) > 1)) {
    costs.push_back(fmt::format(
        "{} moves element by element, since its order or alignment differs from the first output's",
        name));
  }
}

}  // namespace

Explanation explain(const Operation& operation, Operands operands) {
  const Plan plan = make_plan(operation, operands);
  const WalkVariant& walk = plan.variant.walk;
  const Layout layout = make_layout(operands, operation.uses_index);
  const auto slowest_first = [&](const std::int64_t* values) {
    return std::vector(std::make_reverse_iterator(values + layout.rank()),
                       std::make_reverse_iterator(values));
  };

  Explanation result;
  result.extents = slowest_first(layout.extents.data());
  result.shape = family_name(walk.family);
  result.reason = describe_reason(walk);
  result.lanes = walk.vector_width;
  result.index_bits = walk.index64 ? 64 : 32;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::string& name =
        i < layout.lead ? operation.inputs[i] : operation.outputs[i - layout.lead];
    const OperandVariant& operand = plan.variant.operands[i];
    const OperandLayout& track = layout.operands[i];
    result.operands.push_back(
        {name, track.size != 0 ? slowest_first(track.strides.data()) : std::vector<std::int64_t>(),
         describe_access(operand, walk.vector_width)});
    add_costs(name, operand, track, layout, result.costs);
  }
  if (walk.family == KernelFamily::Ragged || walk.tile.halo != 0) {
    result.costs.emplace_back(
        "the output's rows are misaligned, so their ends are written element by element");
  }
  if (walk.index64) result.costs.emplace_back("offsets past 2^31 elements need 64-bit indices");
  return result;
}

}  // namespace kgen::codegen
