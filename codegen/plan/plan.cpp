#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

void Plan::begin(const Call& call, bool index64, bool has_phases) {
  for (const Input& input : call.operands.inputs) variant.operands.push_back({input.dtype()});
  for (const View& output : call.operands.outputs) variant.operands.push_back({output.dtype()});
  variant.traversal.index64 = index64;

  for (std::size_t i = 0; i < call.operands.size(); ++i) arguments.add_operand(call.operands, i);
  if (call.operation.analysis.can_fail) arguments.add_check_report();
  if (has_phases) {
    for (const char* name : {"scratch", "phase"}) {
      arguments.declare(FieldType::U64, name);
      arguments.put(0);
    }
  }
  arguments.begin_geometry(index64);
}

void Plan::add_shape(const Call& call, std::size_t min_rank) {
  if (!call.operation.analysis.uses_coord) return;
  const Domain& domain = call.domain;
  FixedVector<std::int64_t, kMaxRank> extents;
  FixedVector<std::int64_t, kMaxRank> strides;
  for (std::size_t axis = 0; axis < domain.rank(); ++axis) {
    extents.push_back(std::max<std::int64_t>(domain.extents[axis], 1));  // A row may be empty.
    strides.push_back(domain.row_major_stride(axis));
  }
  variant.traversal.shape_rank = static_cast<std::uint8_t>(std::max(domain.rank(), min_rank));
  arguments.add_index("shape_rank", domain.rank());
  arguments.add_indices("shape", domain.extents, min_rank);
  arguments.add_dividers("by_shape_extent", extents, min_rank);
  arguments.add_dividers("by_shape_stride", strides, min_rank);
}

}  // namespace kgen::codegen
