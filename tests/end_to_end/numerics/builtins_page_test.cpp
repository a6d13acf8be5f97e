// docs/builtins.md is made from the table of built-ins. To write it anew, run this test from the
// repository's root with KGEN_UPDATE_DOCS=1.
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "codegen/ops/builtins.hpp"
#include "codegen/types/dtype.hpp"
#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

constexpr std::string_view kFunctionsText = R"(# Built-ins

<!-- Made from codegen/ops/builtins.cpp by tests/end_to_end/numerics/builtins_page_test.cpp. -->

A built-in is a ready-made operation with one output. Run it by name (`kgen run add ...`,
`Elementwise::builtin("add")`, `kgen.ops.add`), or call it as a function in an
[expression](expressions.md). Names and special cases are those of the Python array API.

A built-in works in three steps:

1. It finds one dtype for all its inputs, the *promoted dtype*, by the [table below](#promotion).
2. It computes in that dtype, or in f32 if that is f16, bf16 or fp8. Integer overflow wraps.
3. It [casts](expressions.md#casts) the value to the output, which may have any dtype.

## Functions

The middle columns give the result's dtype, which `kgen::result_of` returns, for each kind of promoted
dtype. `same` is the promoted dtype, `real` is f32 for c64 and f64 for c128, and `-` means that the
call is refused. So `sqrt` of i32 is f32, and `sqrt` of f16 is f16.

`copy`, `fill`, `reshape_copy`, the logical functions and the condition of `where` do not promote.

| Call | bool | integer | float | complex | Value |
|---|---|---|---|---|---|
)";

constexpr std::string_view kReductionsText = R"(
## Gathers

`take` and `take_along_axis` are described with [indexed operands](indexing.md#take-and-take_along_axis).

## Reductions

These need [axes](reductions.md#axes), and give one value for each row, except that `softmax` and
`log_softmax` give one for each element. Inside an expression, use the
[reduction functions](reductions.md#functions) instead. `sum` and `prod` of unsigned integers are u64.

| Call | bool | integer | float | complex | Value |
|---|---|---|---|---|---|
)";

constexpr std::string_view kPromotionText = R"(
## Promotion

This table gives the promoted dtype of two inputs, as `kgen::promote` does; `-` means that the pair is
refused. Two integers, or two of f32, f64, c64 and c128, follow the array API. Other pairs follow
PyTorch, and fp8 counts as f32. A scalar that has a dtype promotes as an array does.

)";

std::string result_cell(const codegen::Builtin& builtin, Dtype dtype) {
  try {
    const Dtype result =
        codegen::result_dtype(builtin, std::vector(builtin.input_names().size(), dtype));
    if (result == dtype && dtype != Dtype::Bool) return "same";
    return result == Dtype::F64 ? "real" : std::string(name_of(result));
  } catch (const InvalidArgument&) {
    return "-";
  }
}

std::string_view promotion_cell(Dtype a, Dtype b) {
  try {
    return name_of(promote(a, b));
  } catch (const InvalidArgument&) {
    return "-";
  }
}

std::string rows_for(std::span<const codegen::Builtin> table) {
  std::string page;
  for (const codegen::Builtin& builtin : table) {
    page += fmt::format("| `{}({})` |", builtin.name, builtin.parameters);
    for (const Dtype dtype : {Dtype::Bool, Dtype::I32, Dtype::F64, Dtype::C128}) {
      page += fmt::format(" {} |", result_cell(builtin, dtype));
    }
    page += fmt::format(" {} |\n", builtin.summary);
  }
  return page;
}

std::string builtins_page() {
  const std::string page = fmt::format("{}{}{}{}", kFunctionsText, rows_for(codegen::builtins()),
                                       kReductionsText, rows_for(codegen::reducing_builtins()));
  std::string header = "| |";
  std::string rule = "|---|";
  std::string rows;
  for (const codegen::DtypeInfo& a : codegen::kDtypes) {
    header += fmt::format(" {} |", a.name);
    rule += "---|";
    rows += fmt::format("| `{}` |", a.name);
    for (const codegen::DtypeInfo& b : codegen::kDtypes) {
      rows += fmt::format(" {} |", promotion_cell(a.dtype, b.dtype));
    }
    rows += '\n';
  }
  return fmt::format("{}{}{}\n{}\n{}", page, kPromotionText, header, rule, rows);
}

TEST(BuiltinsPage, IsInStepWithTheTable) {
  constexpr const char* kPath = "docs/builtins.md";
  if (std::getenv("KGEN_UPDATE_DOCS") != nullptr) std::ofstream(kPath) << builtins_page();
  const std::ifstream file(kPath);
  ASSERT_TRUE(file) << "run this test from the repository's root";
  std::ostringstream page;
  page << file.rdbuf();
  EXPECT_EQ(page.str(), builtins_page()) << "run this test with KGEN_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace kgen::test
