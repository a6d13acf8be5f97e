// Every kernel gives the bits of a plain loop in the stated order.
#include <fmt/ranges.h>

#include "codegen/kernels/reduce/columns.hpp"
#include "codegen/kernels/reduce/rows.hpp"
#include "codegen/manifest/manifest.hpp"
#include "tests/end_to_end/reductions/fixture.hpp"
#include "tests/support/general_only.hpp"

namespace kgen::test {
namespace {

// Two passes with a full and a reduced output; and one pass, whose `argmax` does not commute.
constexpr const char* kTwoPasses =
    "const float v = x * w, s = sum(v); y = v - s; z = sum((v - s) * v)";
constexpr const char* kOnePass = "y = sum(x * w); z = argmax(x)";

/// `x` gives the shape. `y` is laid out as it is, and `w` lies along its last axis.
codegen::CallSpec call_on(const char* expression, const std::string& x,
                          const std::vector<int>& axes) {
  const codegen::OperandSpec input = codegen::parse_operand(x);
  Shape reduced = input.shape;
  for (const int axis : axes) reduced[axis < 0 ? axis + reduced.size() : axis] = 1;
  const std::string small = fmt::format("f32[{}]", fmt::join(reduced, ","));
  return reduction_call(
      expression, axes, {"y=" + (expression == kTwoPasses ? x : small), "z=" + small},
      {"x=" + x, fmt::format("w={}[{}]", name_of(input.dtype), input.shape.back())});
}

Arrays expected(const codegen::CallSpec& call, Arrays arrays) {
  const auto sum = [](const std::vector<float>& values) {
    return in_fixed_order(values, std::plus());
  };
  arrays.for_each_row([&](const std::vector<Shape>& row) {
    std::vector<float> x;
    std::vector<float> v;
    for (const Shape& at : row) v.push_back(x.emplace_back(arrays[0].get(at)) * arrays[1].get(at));
    const float s = sum(v);
    if (call.operation.expression() == kOnePass) {
      arrays[2].set(row[0], s);
      return arrays[3].set(row[0], std::max_element(x.begin(), x.end()) - x.begin());
    }
    for (std::size_t i = 0; i < row.size(); ++i) {
      arrays[2].set(row[i], v[i] - s);
      v[i] *= v[i] - s;
    }
    arrays[3].set(row[0], sum(v));
  });
  return arrays;
}

class FixedOrder : public DeviceTest {
 protected:
  /// Checks the result, and returns what the planner chose.
  codegen::ReductionChoices check(const codegen::KernelFamily& family, const char* expression,
                                  const std::string& x, const std::vector<int>& axes) {
    SCOPED_TRACE(x);
    const codegen::CallSpec call = call_on(expression, x, axes);
    const Arrays arrays(call);
    EXPECT_TRUE(arrays.after(context()).equal(expected(call, arrays)));
    variant_ = plan_of(call).variant;
    EXPECT_EQ(variant_.traversal.family, &family);
    return variant_.traversal.choices<codegen::ReductionChoices>();
  }

  codegen::Variant variant_;
};
KGEN_ON_EACH_DEVICE(FixedOrder);

TEST_P(FixedOrder, ShortRowsShareAWarp) {
  EXPECT_EQ(check(codegen::kRows, kTwoPasses, "f32[1001,3]", {1}).lanes, 1);
  EXPECT_LT(check(codegen::kRows, kTwoPasses, "bf16[77,49]+1", {-1}).lanes, 32);
  EXPECT_TRUE(variant_.operands[0].through_shared() && variant_.operands[2].through_shared());
  EXPECT_LT(check(codegen::kRows, kOnePass, "f16[2801,96]", {1}).lanes, 32);
  EXPECT_EQ(variant_.traversal.unroll, 3);
}

TEST_P(FixedOrder, OddRowsAreRealigned) {
  EXPECT_TRUE(check(codegen::kRows, kTwoPasses, "bf16[177,1501]", {1}).is_partial);
  EXPECT_EQ(variant_.operands[0].access, codegen::Access::Unaligned);
  EXPECT_TRUE(variant_.operands[2].through_shared());
  EXPECT_TRUE(check(codegen::kRows, kOnePass, "u8[9,37]:[40,1]", {1}).is_partial);
}

TEST_P(FixedOrder, ABlockOrAClusterHoldsALongRow) {
  EXPECT_EQ(check(codegen::kRows, kTwoPasses, "bf16[3,7168]", {1}).cluster, 1);
  EXPECT_GT(check(codegen::kRows, kTwoPasses, "f32[2,40004]", {1}).cluster, 1);
}

TEST_P(FixedOrder, VeryLongRowsAreSplit) {
  EXPECT_TRUE(check(codegen::kRows, kTwoPasses, "f32[2,300001]", {1}).is_split);
  EXPECT_TRUE(check(codegen::kRows, kOnePass, "f32[600,500]", {0, 1}).is_split);
}

TEST_P(FixedOrder, ColumnsAndMiddleAxes) {
  EXPECT_FALSE(check(codegen::kColumns, kTwoPasses, "f16[3,21,100]", {1}).is_split);
  EXPECT_TRUE(check(codegen::kColumns, kTwoPasses, "f32[1300,7]", {0}).is_split);
  EXPECT_TRUE(check(codegen::kColumns, kOnePass, "bf16[4500,96]", {0}).is_split);
}

TEST_P(FixedOrder, AxesApartAndInAnotherOrder) {
  check(codegen::kRows, kOnePass, "f16[6,5,4,8]", {0, 2, 3});
  check(codegen::kRows, kTwoPasses, "f32[30,31]:[-1,30]+29", {0, 1});
}

// Compiling takes most of the time, so the host device tries few. KGEN_TEST_SEED gives others.
TEST_P(FixedOrder, OnRandomShapesAxesAndLayoutsAndInTheGeneralKernel) {
  const char* const given = std::getenv("KGEN_TEST_SEED");
  std::mt19937 random(given != nullptr ? std::stoul(given) : 1);
  const auto pick = [&](std::int64_t bound) { return std::int64_t(random() % bound); };
  std::array<std::unique_ptr<GeneralOnly>, 3> generals;
  for (int round = 0; round < (device().is_cuda() ? 24 : 8); ++round) {
    codegen::OperandSpec x{
        "", round % 3 == 0 ? Dtype::F32 : Dtype::BF16, {}, Shape(1 + pick(4)), {}};
    std::int64_t room = std::int64_t{1} << (device().is_cuda() ? 8 + pick(13) : 6 + pick(10));
    std::vector<std::size_t> order(x.shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (pick(2) == 0) std::shuffle(order.begin(), order.end(), random);
    x.strides = x.shape;
    std::int64_t stride = 1;
    for (const std::size_t axis : order) {
      const std::int64_t most = axis == order.back()
                                    ? room
                                    : std::int64_t{1} << pick(std::bit_width(std::uint64_t(room)));
      x.shape[axis] = pick(2) == 0 ? 1 + pick(most) : std::min(most, 8 * (1 + pick(most / 8 + 1)));
      room = std::max<std::int64_t>(room / x.shape[axis], 1);
      const bool reversed = pick(10) == 0;
      x.strides[axis] = reversed ? -stride : stride;
      if (reversed) x.offset += stride * (x.shape[axis] - 1);
      stride = stride * x.shape[axis] + (pick(5) == 0 ? pick(9) : 0);
    }
    if (pick(4) == 0) x.offset += pick(8);
    std::vector<int> axes;
    while (axes.empty()) {
      for (int axis = 0; axis < int(x.shape.size()); ++axis) {
        if (pick(2) == 0) axes.push_back(axis);
      }
    }

    const char* const expression = round % 3 == 2 ? kOnePass : kTwoPasses;
    const codegen::CallSpec call = call_on(expression, format_operand(x), axes);
    SCOPED_TRACE(codegen::format_manifest_line({call}));
    const Arrays arrays(call, round);
    Arrays right = expected(call, arrays);
    EXPECT_TRUE(right.equal(arrays.after(context())));

    auto& general = generals[round % 3];
    if (!general) general = std::make_unique<GeneralOnly>(context(), call);
    const std::uint64_t before = general->launches();
    EXPECT_TRUE(right.equal(arrays.after(general->context()))) << "general";
    EXPECT_EQ(general->launches(), before + 1);
  }
}

}  // namespace
}  // namespace kgen::test
