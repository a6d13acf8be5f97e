#include "codegen/plan/plan.hpp"

namespace kgen::codegen {
namespace {

void add_own_axes(const Call& call, std::size_t operand, std::size_t min_rank, Plan& plan) {
  const View& view = *call.operands.view(operand);
  const std::size_t first = subscripted_axis(call.operation, view);
  const std::size_t count = call.operation.subscripts[operand];
  const bool all = call.operation.analysis.uses_own_extents;
  const std::size_t room = all ? std::max(view.rank(), min_rank) : count;
  plan.variant.operands[operand].own_axes = static_cast<std::uint8_t>(room);
  Arguments& arguments = plan.arguments;
  arguments.add_indices("extents", all ? view.shape() : view.shape().subspan(first, count), room,
                        operand);
  arguments.add_indices("strides", view.strides().subspan(first, count), count, operand);
  if (all) arguments.add_index("own_rank", view.rank(), operand);
}

}  // namespace

void Plan::begin(const Call& call, bool index64, bool has_phases) {
  variant.traversal.index64 = index64;
  variant.operands.resize(call.operands.size());
  std::size_t i = 0;
  for (const Input& input : call.operands.inputs) {
    variant.operands[i] = {input.dtype()};
    arguments.add_operand(input, i++);
  }
  for (const View& output : call.operands.outputs) {
    variant.operands[i] = {output.dtype()};
    arguments.add_operand(output, i++);
  }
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
  for (std::uint64_t rest = call.operation.indexed; rest != 0; rest &= rest - 1)
    add_own_axes(call, std::countr_zero(rest), min_rank, *this);
  if (!call.operation.analysis.needs_shape()) return;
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
