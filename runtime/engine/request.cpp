#include "runtime/engine/request.hpp"

#include <fmt/core.h>

#include "codegen/kernels/family.hpp"
#include "codegen/kernels/general.hpp"
#include "support/text.hpp"

namespace kgen::runtime {

KernelRequest request_for(const codegen::Step& step) {
  const codegen::Call& call = step.call;
  return {.program = render(call.operation, step.plan),
          .line =
              [&] {
                return codegen::format_manifest_line(
                    {codegen::CallSpec::of(call.operation, call.operands), step.is_group});
              },
          .general = [&] { return render(call.operation, make_general_plan(call)); }};
}

KernelRequest request_for(const codegen::UserSource& source) {
  const std::string text(checked_code(source.text, "source"));
  return {.program = {.name = {},
                      .source = "#line 1 \"source\"\n" + text,
                      .descriptor = fmt::format("own source {}\n{}", Digest::of(text).hex(),
                                                source.fast_math ? "fast_math\n" : ""),
                      .fast_math = source.fast_math},
          .line = [source] { return codegen::format_manifest_line({source}); }};
}

std::string_view name_of(Origin origin) {
  constexpr std::array kNames{"memory", "bundle", "disk", "remote", "compiled"};
  return kNames[static_cast<std::size_t>(origin)];
}

}  // namespace kgen::runtime
