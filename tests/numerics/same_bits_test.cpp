// A value may not depend on the layout, and so on the kernel shape, that computed it.
#include <random>

#include "tests/numerics/fixture.hpp"

namespace kgen::test {
namespace {

class SameBits : public DeviceTest {
 protected:
  static constexpr std::int64_t kRows = 131;
  static constexpr std::int64_t kColumns = 203;

  struct Layout {
    std::int64_t row_stride;
    std::int64_t column_stride;
    std::int64_t offset;
    bool exact = false;
  };

  /// Dense f32 results for a row-major matrix of values, which the kernel reads in the given
  /// layout.
  std::vector<std::uint32_t> results(const std::vector<float>& values, const Layout& layout) {
    std::vector<float> stored(3 * values.size());
    for (std::int64_t i = 0; i < kRows * kColumns; ++i) {
      stored.at(layout.offset + i / kColumns * layout.row_stride +
                i % kColumns * layout.column_stride) = values[i];
    }
    const Buffer input = upload(stored);
    const Buffer output = upload(std::vector<float>(values.size()));
    const View x(static_cast<float*>(input.data()) + layout.offset, Dtype::F32, {kRows, kColumns},
                 {layout.row_stride, layout.column_stride}, device());
    // Products that could be contracted, divisions, library functions and narrowing casts.
    const Elementwise mixture(
        "y = (x * x + k) * x - gelu(x) / (k + exp(x)) + tanh(x) * cast<bf16>(x * k) + sqrt(abs(x))",
        {"x", "k"}, {"y"}, {.exact = layout.exact});
    context().run(mixture, {x, 0.3F},
                  {View(output.data(), Dtype::F32, {kRows, kColumns}, device())});
    return download<std::uint32_t>(output);
  }
};
KGEN_ON_EACH_DEVICE(SameBits);

TEST_P(SameBits, OnEveryKernelShape) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 3);
  std::vector<float> values(kRows * kColumns);
  for (float& value : values) value = normal(random);
  const std::vector<std::uint32_t> flat = results(values, {kColumns, 1, 0});
  for (const Layout& layout : std::vector<Layout>{
           {kColumns, 1, 1},              // Misaligned.
           {kColumns + 5, 1, 0},          // Padded rows.
           {kColumns, -1, kColumns - 1},  // Reversed rows.
           {2 * kColumns, 2, 0},          // Every other element.
           {1, kRows, 0},                 // Transposed.
           {1, kRows, 0, true},
       }) {
    EXPECT_TRUE(results(values, layout) == flat)
        << layout.row_stride << ", " << layout.column_stride << " + " << layout.offset;
  }
}

}  // namespace
}  // namespace kgen::test
