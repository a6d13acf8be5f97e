// Layouts that array libraries are known to get wrong.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

using ::testing::ElementsAre;

class Layouts : public DeviceTest {
 protected:
  ::testing::AssertionResult copies(const std::string& output, const std::string& input) {
    return runs_correctly(context(), Case::of(Job::Copy, {output}, {input}));
  }
};
KGEN_ON_EACH_DEVICE(Layouts);

TEST_P(Layouts, ReversedInputOfAnExpression) {
  const Buffer x = upload<float>({1, 2, 3, 4, 5, 6, 7});
  const Buffer y = upload(std::vector<float>(7));
  context().run(Elementwise("y = x * 3", {"x"}, {"y"}), {x.view(Dtype::F32, {7}, {-1}, 6)},
                {y.view(Dtype::F32, {7})});
  EXPECT_THAT(download<float>(y), ElementsAre(21, 18, 15, 12, 9, 6, 3));
}

TEST_P(Layouts, EverySignPattern) {
  const auto signed_view = [](int signs) {
    const auto sign = [&](int bit) { return (signs >> bit & 1) != 0 ? -1 : 1; };
    const int offset = (signs & 1) * 40 + (signs >> 1 & 1) * 15 + (signs >> 2 & 1) * 4;
    return fmt::format("u64[3,4,5]:[{},{},{}]+{}", 20 * sign(0), 5 * sign(1), sign(2), offset);
  };
  for (int signs = 0; signs < 64; ++signs) {
    EXPECT_TRUE(copies(signed_view(signs % 8), signed_view(signs / 8)));
  }
}

TEST_P(Layouts, ShiftedOperandsDoNotReuseTheAlignedKernel) {
  for (const int n : {1023, 1, 7, 8, 9}) {
    for (int shift = 0; shift < 8; ++shift) {
      const std::string aligned = fmt::format("u16[{}]", n);
      const std::string moved = fmt::format("u16[{}]+{}", n, shift);
      EXPECT_TRUE(runs_correctly(context(), Case::of(Job::Mix, {moved}, {aligned, aligned})));
      EXPECT_TRUE(runs_correctly(context(), Case::of(Job::Mix, {aligned}, {moved, aligned})));
      EXPECT_TRUE(runs_correctly(context(), Case::of(Job::Mix, {aligned}, {aligned, moved})));
    }
  }
}

TEST_P(Layouts, OddRowPitches) {
  for (const int pitch : {65, 66, 67, 68}) {
    const std::string padded = fmt::format("f32[5,64]:[{},1]", pitch);
    EXPECT_TRUE(copies(padded, "f32[5,64]"));
    EXPECT_TRUE(copies("f32[5,64]", padded));
  }
}

TEST_P(Layouts, RankZeroIsOneElement) {
  EXPECT_TRUE(copies("f32[]", "f32[]+1"));
  EXPECT_TRUE(copies("f32[1]:[0]", "f32[]"));
}

TEST_P(Layouts, EmptyCallsCompileNothing) {
  const Engine engine(EngineOptions{.cache_dir = "off"});
  const Context fresh(engine, device());
  const Elementwise broken("this would not compile", {"x"}, {"y"});
  for (const Shape& shape : {Shape{0}, Shape{3, 0, 5}, Shape{0, std::int64_t{1} << 40}}) {
    const View nothing(nullptr, Dtype::F32, shape, device());
    fresh.run(broken, {nothing}, {nothing});
  }
  const Buffer two = upload<float>({1, 2});
  const View empty(nullptr, Dtype::F32, {0}, device());
  fresh.copy(empty, two.view(Dtype::F32, {1}));
  EXPECT_THAT([&] { fresh.copy(empty, two.view(Dtype::F32, {2})); },
              throws_with<InvalidArgument>("does not broadcast"));
  EXPECT_EQ(engine.counters().compiled, 0U);
}

TEST_P(Layouts, BadCallsWriteNothing) {
  const Buffer y = upload(std::vector<float>(9, 5));
  const Buffer x = upload(std::vector<float>(10, 1));
  const View one = x.view(Dtype::F32, {});
  const auto refused = throws_with<InvalidArgument>;
  EXPECT_THAT([&] { context().copy(y.view(Dtype::F32, {8}, {0}), one); },
              refused("overlaps itself"));
  EXPECT_THAT(
      [&] {
        context().copy(y.view(Dtype::F32, {3, 3}, {1, 1}), one);
      },
      refused("overlaps itself"));
  EXPECT_THAT(
      [&] { context().copy(y.view(Dtype::F32, {9}), one.at(static_cast<char*>(x.data()) + 2)); },
      refused("misaligned"));
  EXPECT_THROW(
      context().run(Elementwise("y = x +", {"x"}, {"y"}), {one}, {y.view(Dtype::F32, {9})}),
      CompileError);
  EXPECT_EQ(download<float>(y), std::vector<float>(9, 5));
}

TEST_P(Layouts, MoreTilesThanAGridHasRows) {
  if (!device().is_cuda()) GTEST_SKIP() << "only a GPU's grid has such a limit";
  EXPECT_TRUE(copies("u8[2097153,3]", "u8[2097153,3]:[1,2097153]"));
  EXPECT_TRUE(copies("u8[3,2097153]", "u8[3,2097153]:[1,3]"));
  EXPECT_TRUE(copies("f32[70000,2,2]", "f32[70000,2,2]:[4,1,2]"));
}

TEST_P(Layouts, TheMostOperands) {
  std::vector<std::string> inputs;
  for (std::size_t i = 1; i < kMaxOperands; ++i) {
    inputs.push_back(fmt::format("u64[17,18]:{}", i % 2 == 0 ? "[19,1]" : "[1,17]"));
  }
  EXPECT_TRUE(runs_correctly(context(), Case::of(Job::Mix, {"u64[17,18]"}, inputs)));
}

TEST_P(Layouts, CoordinatesAreThoseOfTheCallersShape) {
  const Buffer y = upload(std::vector<std::int32_t>(6));
  const Elementwise digits("y = 0; for (int d = 0; d < 3; ++d) y = 100 * coord(d) + index", {},
                           {"y"});
  context().run(digits, {}, {y.view(Dtype::I32, {2, 1, 3}, {1, 0, 2})});
  EXPECT_THAT(download<std::int32_t>(y), ElementsAre(0, 3, 101, 104, 202, 205));

  context().run(digits, {}, {y.view(Dtype::I32, {6})});
  EXPECT_THROW(context().synchronize(), CheckFailed);
}

TEST_P(Layouts, AFalseCheckLeavesItsElementUnwritten) {
  const Buffer x = upload<std::int32_t>({1, -2, 3, -4, 5});
  const Buffer y = upload(std::vector<std::int32_t>(5, 9));
  context().run(Elementwise("kgen_check(x > 0); y = x", {"x"}, {"y"}), {x.view(Dtype::I32, {5})},
                {y.view(Dtype::I32, {5})});
  KGEN_EXPECT_THROW(context().synchronize(), CheckFailed, "x > 0");
  EXPECT_THAT(download<std::int32_t>(y), ElementsAre(1, 9, 3, 9, 5));
  EXPECT_NO_THROW(context().synchronize());
}

}  // namespace
}  // namespace kgen::test
