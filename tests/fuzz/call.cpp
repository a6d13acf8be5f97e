// The input is an operation, an output and inputs, a line each. A call that parses is also planned.
// One that has reductions is also tried over several lists of axes.
#include "codegen/manifest/notation.hpp"
#include "kgen/error.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "support/text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

void try_axes(kgen::codegen::CallSpec call) {
  for (const std::vector<int>& axes : {std::vector{-1}, {0}, {1}, {0, -1}}) {
    try {
      call.operation = call.operation.over(axes);
      kgen::runtime::KernelList(kgen::runtime::KernelList::Generals::With).add({call});
    } catch (const kgen::Error&) {
      // Other axes may suit the shapes.
    }
  }
}

}  // namespace

void kgen::fuzz::try_input(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  if (lines.size() < 2) return;
  const codegen::CallText text{std::string(lines[0]),
                               lines[0].find('=') == std::string_view::npos,
                               {lines.begin() + 2, lines.end()},
                               {std::string(lines[1])},
                               {}};
  try {
    const codegen::CallSpec call = codegen::parse_call(text);
    for (const codegen::OperandSpec& operand : call.inputs) {
      const std::string spelling = codegen::format_operand(operand);
      require(codegen::format_operand(codegen::parse_operand(spelling)) == spelling);
    }
    if (call.operation.reduces()) return try_axes(call);
    runtime::KernelList(runtime::KernelList::Generals::With).add({call});
  } catch (const Error&) {
    // Refusing the input is fine.
  }
}
