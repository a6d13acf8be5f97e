// Planning from kgen's notation, with no memory and no device.
#pragma once

#include <string>
#include <vector>

#include "codegen/kernels/choose.hpp"
#include "codegen/kernels/general.hpp"
#include "codegen/kernels/pointwise/pointwise.hpp"
#include "codegen/kernels/tiled/tile.hpp"
#include "codegen/kernels/tiled/tiled.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "codegen/manifest/notation.hpp"

namespace kgen::test {

inline codegen::CallSpec call_of(const Elementwise& operation,
                                 const std::vector<std::string>& outputs,
                                 const std::vector<std::string>& inputs) {
  codegen::CallSpec call{operation, {}, {}};
  for (const std::string& text : inputs) call.inputs.push_back(codegen::parse_operand(text));
  for (const std::string& text : outputs) call.outputs.push_back(codegen::parse_operand(text));
  return call;
}

inline codegen::CallSpec copy_of(const std::string& output, const std::string& input) {
  return call_of(codegen::copy_operation().handle(), {output}, {input});
}

enum class Planner : bool { Best, General };

inline codegen::Plan plan_of(const codegen::Call& call, Planner how = Planner::Best) {
  return how == Planner::Best ? make_plan(call) : make_general_plan(call);
}

inline codegen::Plan plan_of(const codegen::CallSpec& call, Planner how = Planner::Best) {
  return plan_of({codegen::Operation::of(call.operation), call.bind_placeholders().operands()},
                 how);
}

inline codegen::Program program_of(const codegen::CallSpec& call, Planner how = Planner::Best) {
  return render(codegen::Operation::of(call.operation), plan_of(call, how));
}

/// All zero unless the variant is of the tiled family.
inline codegen::Tile tile_of(const codegen::Variant& variant) {
  return variant.traversal.choices<codegen::Tile>();
}

}  // namespace kgen::test
