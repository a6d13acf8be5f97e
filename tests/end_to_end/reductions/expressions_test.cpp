// What an expression may do with reductions, and what it may not.

#include "codegen/kernels/reduce/columns.hpp"
#include "codegen/kernels/reduce/rows.hpp"
#include "tests/end_to_end/reductions/fixture.hpp"
#include "tests/support/general_only.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

using Floats = std::vector<float>;

class Reducing : public DeviceTest {
 protected:
  /// `y` for one row `x`.
  Floats on_row(const std::string& expression, const Floats& x, ElementwiseOptions options = {}) {
    const Buffer in = upload(x);
    const Buffer out = upload(Floats(x.size(), -1));
    const auto n = static_cast<std::int64_t>(x.size());
    context().run(Elementwise(expression, {"x"}, {"y"}, std::move(options)).over({0}),
                  {in.view(Dtype::F32, {n})}, {out.view(Dtype::F32, {n})});
    return download<float>(out);
  }
};
KGEN_ON_EACH_DEVICE(Reducing);

// Three ways to give `reduce` a type and a function. No function commutes, and Wide is 32 bytes.
constexpr const char* kPreamble = R"(
struct Wide { u64 first, last, hash, scale; };
__device__ Wide join(Wide a, Wide b) {
  return {a.first, b.last, a.hash * b.scale + b.hash, a.scale * b.scale};
})";
constexpr const char* kUsersFunctions = R"(
struct Ends { u8 first, last; };
const Wide wide = reduce(Wide{u64(x), u64(x), u64(x), 31}, Wide{}, join);
const Ends ends = reduce(Ends{u8(x), u8(x)}, Ends{}, [](Ends a, Ends b) { return Ends{a.first, b.last}; });
const i32 last = reduce(x + ends.first, 0, [](auto, auto b) { return b; });
y = (wide.hash >> 8 & 0xffff) + wide.first + 2 * wide.last + 3 * ends.last + 5 * last)";

Arrays with_users_functions(Arrays arrays) {
  arrays.for_each_row([&](const std::vector<Shape>& row) {
    std::uint64_t hash = 0;
    for (const Shape& at : row) hash = hash * 31 + static_cast<std::uint64_t>(arrays[0].get(at));
    const float first = arrays[0].get(row.front());
    const float last = arrays[0].get(row.back());
    arrays[1].set(row[0], static_cast<float>(hash >> 8 & 0xffff) + 6 * first + 10 * last);
  });
  return arrays;
}

TEST_P(Reducing, WithTheUsersFunctionsInEveryKernel) {
  const auto check = [&](const char* x, const char* y, int axis,
                         const codegen::KernelFamily& family, bool is_split) {
    const codegen::CallSpec call =
        reduction_call(kUsersFunctions, {axis}, {y}, {x}, {.preamble = kPreamble});
    const codegen::Traversal traversal = plan_of(call).variant.traversal;
    EXPECT_EQ(traversal.family, &family) << x;
    EXPECT_EQ(traversal.choices<codegen::ReductionChoices>().is_split, is_split) << x;
    const Arrays arrays(call);
    EXPECT_TRUE(with_users_functions(arrays).equal(arrays.after(context()))) << x;
    return call;
  };
  check("x=i32[2,300001]", "y=i32[2,1]", 1, codegen::kRows, true);
  check("x=i32[2,9001]", "y=i32[2,1]", 1, codegen::kRows, false);
  check("x=i32[3000,7]", "y=i32[1,7]", 0, codegen::kColumns, true);
  check("x=i32[21,40]", "y=i32[1,40]", 0, codegen::kColumns, false);
  const codegen::CallSpec call = check("x=i32[9,49]", "y=i32[9,1]", 1, codegen::kRows, false);
  const GeneralOnly general(context(), call);
  EXPECT_TRUE(with_users_functions(Arrays(call)).equal(Arrays(call).after(general.context())));
  EXPECT_EQ(general.launches(), 1U);
}

TEST_P(Reducing, RefusesAFunctionOrTypeThatKernelsCannotCarry) {
  KGEN_EXPECT_THROW(on_row("y = reduce(x, 0, [&](float a, float b) { return a + b + x; })", {1}),
                    CompileError, "may not capture");
  KGEN_EXPECT_THROW(
      on_row("struct B { float v[9]; }; y = reduce(B{}, B{}, [](B a, B) { return a; }).v[0]", {1}),
      CompileError, "up to 32 bytes");
}

// Before their pass ends, `low` is infinite and `total` is 0, so neither loop would end.
TEST_P(Reducing, ALoopMayDependOnALaterPass) {
  EXPECT_THAT(on_row("const float low = amin(x), total = sum(x); float t = 0, u = total;"
                     "while (t < low) t += 1; y = sum(t) + doubled(u)",
                     {3, 4, 5},
                     {.preamble = "__device__ float doubled(float v) {"
                                  "  while (v < 100) v *= 2; return v; }"}),
              ::testing::Each(9 + 192));
}

// No pass may subscript, loop or recurse on a wild value, even where the compiler keeps that code.
TEST_P(Reducing, AResultMayBeASubscriptOrACount) {
  EXPECT_THAT(on_row("int t[4] = {5, 6, 7, 8}; t[amin(int(x))] = 1; const int n = amax(int(x));"
                     "const int paths = count(n); y = sum(t[n] + t[1] + paths) + waves(amin(x))",
                     {1, 2, 3},
                     {.preamble = "__device__ int count(int n) {"
                                  "  return n == 1 ? 1 : count(n - 1) + count(n - 1); }"
                                  "__device__ float waves(float n) { float s = 0;"
                                  "  for (float k = 0; k < n; ++k) s += cosf(k); return s; }"}),
              ::testing::Each(3 * (8 + 1 + 4) + 1));
}

TEST_P(Reducing, AnEmptyRowFailsNoCheck) {
  const Buffer y = upload(Floats{-1, -1});
  context().run(Elementwise("kgen_check(x > 0); y = prod(x)", {"x"}, {"y"}).over({1}),
                {y.view(Dtype::F32, {2, 0})}, {y.view(Dtype::F32, {2, 1})});
  context().synchronize();
  EXPECT_THAT(download<float>(y), ::testing::ElementsAre(1, 1));
}

TEST_P(Reducing, ValuesTravelThroughReferencesAndHiddenNames) {
  EXPECT_THAT(
      on_row("float t = 0; Ref r = t; t = sum(x); const float amax = amax(x - r);"
             "complex<float> c = amax; y = mean(sum(c.real()), 1)",
             {1, 2, 3},
             {.preamble = "using Ref = float&;"
                          "__device__ float mean(float a, float b) { return (a + b) / 2; }"}),
      ::testing::Each(-4));
}

TEST_P(Reducing, AFailedCheckLeavesItsElementOutOfLaterReductions) {
  const Buffer x = upload(Floats{1, 9, 2});
  const Buffer y = upload(Floats{-1, -1, -1});
  context().run(Elementwise("kgen_check(x < mean(x)); y = sum(x)", {"x"}, {"y"}).over({0}),
                {x.view(Dtype::F32, {3})}, {y.view(Dtype::F32, {3})});
  EXPECT_THROW(context().synchronize(), CheckFailed);
  EXPECT_THAT(download<float>(y), ::testing::ElementsAre(3, -1, 3));
}

TEST_P(Reducing, RandomNumbersAreTheSameInEveryPassAndWithoutReductions) {
  const Buffer plain = context().allocate(1000 * sizeof(float));
  context().run(Elementwise("y = uniform(7, index)", {}, {"y"}), {},
                {plain.view(Dtype::F32, {1000})});
  Floats drawn = download<float>(plain);
  const float total = in_fixed_order(drawn, std::plus());
  for (float& value : drawn) value -= total;
  EXPECT_EQ(on_row("const float u = uniform(7, index); y = u - sum(u)", Floats(1000)), drawn);
}

TEST_P(Reducing, WithFastMath) {
  EXPECT_THAT(on_row("y = x * rsqrt(sum(x * x))", {3, 4}, {.fast_math = true}),
              ::testing::Pointwise(::testing::FloatNear(1e-6F), Floats{0.6F, 0.8F}));
}

TEST_P(Reducing, InPlaceAndOverItsOwnInput) {
  const Elementwise centre = Elementwise("y = x - amin(x)", {"x"}, {"y"}).over({1});
  for (const std::int64_t length : {4, 300'000}) {
    const Ints start = counting(2 * length + 4, 5);
    const Buffer buffer = upload(start);
    const auto rows = [&](std::int64_t offset, std::int64_t extent) {
      return buffer.view(Dtype::I32, {2, extent}, {length, 1}, offset);
    };
    for (const std::int64_t shift : {0, 4}) {
      buffer.upload(start.data(), buffer.size());
      context().run(centre, {rows(0, length)}, {rows(shift, length)});
      Ints expected = start;
      for (std::int64_t i = 0; i < 2 * length; ++i)
        expected[i + shift] = static_cast<std::int32_t>(i % length);
      EXPECT_TRUE(download<std::int32_t>(buffer) == expected) << length << " " << shift;
    }
  }
  // A reduced output that is also a broadcast input.
  const Buffer buffer = upload(counting(100, 1));
  const View first = buffer.view(Dtype::I32, {1});
  context().run(Elementwise("y = sum(x + a)", {"x", "a"}, {"y"}).over({0}),
                {buffer.view(Dtype::I32, {100}), first}, {first});
  EXPECT_EQ(download<std::int32_t>(buffer)[0], 5150);
}

TEST_P(Reducing, ARowsBitsDoNotDependOnTheBatch) {
  const char* const norm = "const float e = exp(x - amax(x)); y = e / sum(e) + var(x)";
  const auto first_row = [&](const std::string& layout) {
    const codegen::CallSpec call = reduction_call(norm, {1}, {"y=" + layout}, {"x=" + layout});
    Arrays arrays(call);
    for (std::int64_t i = 0; i < 776; ++i) arrays[0].set({0, i}, std::sin(float(i)));
    const Arrays result = arrays.after(context());
    Floats row;
    for (std::int64_t i = 0; i < 776; ++i) row.push_back(result[1].get({0, i}));
    return row;
  };
  const Floats alone = first_row("f32[1,776]");
  EXPECT_EQ(first_row("f32[400,776]"), alone);
  EXPECT_EQ(first_row("f32[12,776]:[1,12]"), alone);
}

TEST_P(Reducing, WithOffsetsPast32Bits) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 16;
  const Buffer x = context().allocate(2 * kFar + 2);
  for (std::int64_t i = 0; i < 3; ++i) {
    const std::array<std::uint8_t, 2> pair{std::uint8_t(10 * i + 1), std::uint8_t(10 * i + 2)};
    x.upload(pair.data(), 2, i * kFar);
  }
  const View far = x.view(Dtype::U8, {3, 2}, {kFar, 1});
  const Buffer y = upload(Ints(5));
  const Elementwise total = Elementwise::builtin("sum");
  context().run(total.over({1}), {far}, {y.view(Dtype::I32, {3, 1})});
  context().run(total.over({0}), {far}, {y.view(Dtype::I32, {1, 2}, {2, 1}, 3)});
  EXPECT_EQ(download<std::int32_t>(y), (Ints{3, 23, 43, 33, 36}));
}

TEST_P(Reducing, BadInputIsNamedAndNothingIsWritten) {
  const Buffer in = upload(Floats(6, 1));
  const Buffer out = upload(Floats(6, 7));
  const Elementwise top("y = amax(x)", {"x"}, {"y"});
  const auto run = [&](const Elementwise& operation, const Shape& x, const Shape& y) {
    context().run(operation, {in.view(Dtype::F32, x)}, {out.view(Dtype::F32, y)});
  };
  KGEN_EXPECT_THROW(run(top, {2, 3}, {2, 1}), InvalidArgument, "needs axes");
  KGEN_EXPECT_THROW(top.over({}), InvalidArgument, "needs axes");
  KGEN_EXPECT_THROW(top.over({1, 1}), InvalidArgument, "axis 1 is given twice");
  KGEN_EXPECT_THROW(run(top.over({1, -1}), {2, 3}, {2, 1}), InvalidArgument, "given twice");
  KGEN_EXPECT_THROW(run(top.over({-3}), {2, 3}, {2, 1}), InvalidArgument, "-3 is out of range");
  KGEN_EXPECT_THROW(top.over({1 << 30}), InvalidArgument, "out of range");
  KGEN_EXPECT_THROW(Elementwise::builtin("add").over({0}), InvalidArgument, "has no reduction");
  KGEN_EXPECT_THROW(run(top.over({1}), {2, 0}, {2, 1}), InvalidArgument, "axis 1 is empty");
  for (const Shape& y : {Shape{2}, Shape{1, 3}, Shape{2, 2}, Shape{1, 1}, Shape{}}) {
    KGEN_EXPECT_THROW(run(top.over({1}), {2, 3}, y), InvalidArgument, "neither the call's shape");
  }
  EXPECT_THAT(download<float>(out), ::testing::Each(7));
}

TEST_F(GpuTest, ARowMayHaveBillionsOfElements) {
  constexpr std::int64_t kLength = 5'000'000'001;
  if (!context().would_fit(kLength + (1 << 30))) GTEST_SKIP() << "this needs 6 GB of GPU memory";
  const Buffer x = context().allocate(kLength);
  context().memset8(x.data(), 1, kLength - 1);
  const std::uint8_t top = 9;
  x.upload(&top, 1, kLength - 1);
  const Buffer y = upload<std::int64_t>({0, 0});
  context().run(Elementwise("s = sum(x); at = argmax(x)", {"x"}, {"s", "at"}).over({0}),
                {x.view(Dtype::U8, {kLength})},
                {y.view(Dtype::I64, {1}), y.view(Dtype::I64, {1}, {1}, 1)});
  EXPECT_THAT(download<std::int64_t>(y), ::testing::ElementsAre(kLength + 8, kLength - 1));
}

}  // namespace
}  // namespace kgen::test
