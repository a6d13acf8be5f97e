#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/planning.hpp"

namespace kgen::test {
namespace {

class RowLengths : public ::testing::TestWithParam<std::tuple<Dtype, std::int64_t>> {};

INSTANTIATE_TEST_SUITE_P(Batches, RowLengths,
                         ::testing::Combine(::testing::Values(Dtype::BF16, Dtype::F32),
                                            ::testing::Values(1, 32, 4096)));

TEST_P(RowLengths, ShareAFewKernels) {
  const auto [dtype, rows] = GetParam();
  const Elementwise norm =
      Elementwise("y = x * rsqrt(mean(x * x) + 1e-6f) * w", {"x", "w"}, {"y"}).over({-1});
  std::vector<codegen::Variant> kernels;
  for (std::int64_t length = 1; length <= 65'536; ++length) {
    const View x(nullptr, dtype, {rows, length}, Device::host());
    const std::array<Input, 2> inputs{x, View(nullptr, dtype, {length}, Device::host())};
    const codegen::Variant variant =
        plan_of({codegen::Operation::of(norm), {inputs, std::span(&x, 1)}}).variant;
    if (std::find(kernels.rbegin(), kernels.rend(), variant) == kernels.rend())
      kernels.push_back(variant);
  }
  RecordProperty("kernels", static_cast<int>(kernels.size()));
  EXPECT_LE(kernels.size(), 48U);
}

}  // namespace
}  // namespace kgen::test
