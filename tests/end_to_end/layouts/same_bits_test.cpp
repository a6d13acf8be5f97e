// A value may not depend on the layout, and so on the kernel shape, that computed it.
#include <array>
#include <map>
#include <random>
#include <set>

#include "codegen/manifest/manifest.hpp"
#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/general_only.hpp"

namespace kgen::test {
namespace {

using codegen::KernelFamily;
using codegen::OperandSpec;

class SameBits : public DeviceTest {
 protected:
  SameBits() {
    std::normal_distribution<float> normal(0, 3);
    for (float& value : values_) value = normal(random_);
    values_[7] = 1e-40F;
    values_[8] = -0.0F;
  }

  /// Products that could be contracted, divisions, library functions and narrowing casts.
  static codegen::CallSpec mixture(const OperandSpec& x, const OperandSpec& y, bool exact = false) {
    const Elementwise operation(
        "y = (x * x + k) * x - gelu(x) / (k + exp(x)) + tanh(x) * cast<bf16>(x * k) + sqrt(abs(x))",
        {"x", "k"}, {"y"}, {.exact = exact});
    return {operation, {x, {"", Dtype::F32, Scalar(0.3F), {}, {}}}, {y}};
  }

  /// Half are dense; the rest may be permuted, padded, reversed or have gaps.
  OperandSpec random_view() {
    OperandSpec view = dense_;
    view.offset = static_cast<std::int64_t>(random_() % 4);
    if (one_in(2)) return view;
    std::array<std::size_t, 3> order{2, 1, 0};
    for (std::size_t& axis : order) {
      if (one_in(3)) std::swap(axis, order[random_() % 3]);
    }
    std::int64_t stride = one_in(6) ? 2 : 1;
    for (const std::size_t axis : order) {
      const bool flipped = one_in(4);
      view.strides[axis] = flipped ? -stride : stride;
      if (flipped) view.offset += stride * (view.shape[axis] - 1);
      stride = stride * view.shape[axis] + static_cast<std::int64_t>(random_() % 3);
    }
    return view;
  }

  /// The bits of the results, in row-major order.
  std::vector<std::uint32_t> results(const Context& runner, const codegen::CallSpec& call) {
    const OperandSpec& x = call.inputs[0];
    const OperandSpec& y = call.outputs[0];
    std::vector<float> stored(x.storage_bytes() / sizeof(float));
    for_each_element(x.shape, [&](const Shape& at, std::int64_t index) {
      stored[element_offset(x, at)] = values_[index];
    });
    const Buffer input = runner.allocate(x.storage_bytes());
    const Buffer output = runner.allocate(y.storage_bytes());
    input.upload(stored.data(), input.size());
    const std::array<void*, 3> storage{input.data(), nullptr, output.data()};
    const codegen::OwnedOperands bound = call.bind(storage, device());
    runner.run(call.operation, bound.inputs, bound.outputs);

    const std::vector<std::uint32_t> written = download<std::uint32_t>(output);
    std::vector<std::uint32_t> bits;
    for_each_element(y.shape, [&](const Shape& at, std::int64_t) {
      bits.push_back(written[element_offset(y, at)]);
    });
    return bits;
  }

  const OperandSpec dense_{"", Dtype::F32, {}, {3, 37, 151}, {37L * 151, 151, 1}};

 private:
  bool one_in(unsigned n) { return random_() % n == 0; }

  std::mt19937 random_{1};
  std::vector<float> values_ = std::vector<float>(3UL * 37 * 151);
};
KGEN_ON_EACH_DEVICE(SameBits);

TEST_P(SameBits, OnEveryKernelShapeOverRandomViews) {
  const std::vector<std::uint32_t> expected = results(context(), mixture(dense_, dense_));
  ASSERT_GT(std::set(expected.begin(), expected.end()).size(), expected.size() / 2);
  const GeneralOnly general(context(), mixture(dense_, dense_));

  const int each = device().is_cuda() ? 8 : 2;
  std::map<const KernelFamily*, int> runs;
  for (int round = 0; round < 2000; ++round) {
    const OperandSpec x = random_view();
    const OperandSpec y = random_view();
    const codegen::CallSpec call = mixture(x, y);
    int& done = runs[plan_of(call).variant.traversal.family];
    if (done == each) continue;
    SCOPED_TRACE(codegen::format_manifest_line({call}));
    EXPECT_TRUE(results(context(), call) == expected);
    EXPECT_TRUE(results(general.context(), call) == expected) << "general";
    if (done++ != 0) continue;
    EXPECT_TRUE(results(context(), mixture(x, y, true)) == expected) << "exact";
  }
  for (const KernelFamily* family :
       {&codegen::kFlat, &codegen::kStrided, &codegen::kPeeledRows, &codegen::kTiled}) {
    EXPECT_EQ(runs[family], each) << family->name;
  }
  EXPECT_EQ(general.launches(), 4U * each);
}

}  // namespace
}  // namespace kgen::test
