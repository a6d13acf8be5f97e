// Planning from kgen's notation, with no memory and no device.
#pragma once

#include <string>
#include <vector>

#include "codegen/emit/render.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "codegen/manifest/notation.hpp"
#include "codegen/plan/plan.hpp"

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

inline codegen::Plan plan_of(const codegen::CallSpec& call,
                             codegen::Specialisation how = codegen::Specialisation::Best) {
  return make_plan(codegen::Operation::of(call.operation), call.bind_nowhere().operands(), how);
}

inline codegen::Program program_of(const codegen::CallSpec& call,
                                   codegen::Specialisation how = codegen::Specialisation::Best) {
  return render(codegen::Operation::of(call.operation), plan_of(call, how));
}

}  // namespace kgen::test
