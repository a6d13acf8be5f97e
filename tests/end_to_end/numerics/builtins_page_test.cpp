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

A built-in is a call of its own (`kgen run add ...`, `Elementwise::builtin("add")`) with one output,
and also a function in [expressions](expressions.md). Names and special cases are those of the Python
array API. A built-in promotes its inputs, computes in the type that the promoted dtype reads as, and
casts to the output, which may have any dtype. `kgen::result_of` gives the natural one.

## Functions

The middle columns give the result's dtype by the kind of the promoted dtype: `same` is that dtype,
`real` is the dtype of its parts, and `-` means that the call is refused. Integer overflow wraps.
`copy`, `fill`, `reshape_copy`, the logical functions and the condition of `where` do not promote.

| CallSpec | bool | integer | float | complex | Value |
|---|---|---|---|---|---|
)";

constexpr std::string_view kPromotionText = R"(
## Promotion

Integers among themselves, and f32, f64 and complex among themselves, follow the array API. Other
pairs follow PyTorch, and fp8 counts as f32. A scalar promotes as an array does. `kgen::promote` gives
this table.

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

std::string builtins_page() {
  std::string page(kFunctionsText);
  for (const codegen::Builtin& builtin : codegen::builtins()) {
    page += fmt::format("| `{}({})` |", builtin.name, builtin.parameters);
    for (const Dtype dtype : {Dtype::Bool, Dtype::I32, Dtype::F64, Dtype::C128}) {
      page += fmt::format(" {} |", result_cell(builtin, dtype));
    }
    page += fmt::format(" {} |\n", builtin.summary);
  }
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
