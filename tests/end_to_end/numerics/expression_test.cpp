// The expression language: names, preambles, outputs and errors.
#include <cfenv>

#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

using std::vector;
using ::testing::ElementsAre;

class Expression : public VectorTest {
 protected:
  /// The expression's `y` for `x` from 1 to 3.
  vector<float> of_x(const std::string& expression, const std::string& preamble = "") {
    return compute<float>({expression, {"x"}, {"y"}, {.preamble = preamble}},
                          {vector{1.0F, 2.0F, 3.0F}});
  }
};
KGEN_ON_EACH_DEVICE(Expression);

TEST_P(Expression, OperandsMayHaveAnyNameThatIsNotReserved) {
  const vector<std::string> names{
      "T",         "i",    "n",       "NAN",    "NULL",   "M_PI",       "linux",         "unix",
      "threadIdx", "exp",  "read",    "kgen",   "place",  "Place",      "in0",           "out0",
      "Output",    "user", "defined", "assert", "size_t", "KGEN_UNARY", "CUDART_VERSION"};
  std::string expression = "y = sqrt(0.0f)";
  for (const std::string& name : names) expression += " + " + name;
  EXPECT_THAT(
      compute<float>({expression, names, {"y"}}, vector<Column>(names.size(), vector{2.0F})),
      ElementsAre(2.0F * static_cast<float>(names.size())));
}

TEST_P(Expression, MacrosReachTheExpressionAndNothingElse) {
  const std::string preamble =
      "#define T 10\n#define N 100\n#define i 0\n#define f32 float\n#define Slot 1\n#define value "
      "1\n"
      "#define x 5\n#ifndef __device__\n#define __device__\n#endif\n#define SET(out, v) out = (v) "
      "+ index\n";
  EXPECT_THAT(of_x("#define Place 1000\nf32 sum = x + T + N + Place; SET(y, sum)", preamble),
              ElementsAre(1111, 1113, 1115));
}

TEST_P(Expression, APreamblesNamesHideKgens) {
  const std::string preamble = R"(
    typedef unsigned long uint64_t;
    constexpr float M_PI = 3;
    struct Slot { float v; };
    float relu(float v) { return -v; }
    template <class T> __device__ T square(T v) { return v + v; }
    template <class Out> __device__ void store(Out out, float v) { out = v; })";
  EXPECT_THAT(of_x("store(y, relu(Slot{x}.v) + square(x) * M_PI + uint64_t(1))", preamble),
              ElementsAre(6, 11, 16));
}

TEST_P(Expression, TheLastSemicolonIsOptional) {
  for (const char* expression : {"y = x // x; \\", "{ y = x; }", "#if 1\r\ny = x\r\n#endif"}) {
    EXPECT_THAT(of_x(expression), ElementsAre(1, 2, 3)) << expression;
  }
}

TEST_P(Expression, AnElementThatIsNotAssignedKeepsItsValue) {
  const Buffer buffer = upload(vector<float>(67, 9));
  context().run({"if (index == 5) return; if (index % 2) y = 1", {}, {"y"}}, {},
                {View(buffer.data(), Dtype::F32, {67}, device())});
  vector<float> expected(67, 9);
  for (std::size_t i = 1; i < expected.size(); i += 2) expected[i] = i == 5 ? 9 : 1;
  EXPECT_EQ(download<float>(buffer), expected);
}

TEST_P(Expression, AnAssignmentGivesTheStoredValue) {
  EXPECT_THAT(
      compute<int>({"const float stored = y = x; y = 10 * stored", {"x"}, {"y"}}, {vector{2.5F}}),
      ElementsAre(20));
}

TEST_P(Expression, AFalseCheckEndsOnlyItsElement) {
  const Buffer buffer = upload(vector<int>(3, 0));
  context().run({"y = 1; kgen_check(index != 1); y = 2", {}, {"y"}}, {},
                {View(buffer.data(), Dtype::I32, {3}, device())});
  EXPECT_THAT([&] { context().synchronize(); }, throws_with<CheckFailed>("kgen_check(index != 1)"));
  EXPECT_THAT(download<int>(buffer), ElementsAre(2, 1, 2));
}

TEST_P(Expression, ReadingAnOutputSaysWhatToDoInstead) {
  for (const char* expression :
       {"y += x", "y = y + x", "y++", "--y", "y = exp(y)", "if (y == 0) y = x", "y <<= 1"}) {
    EXPECT_THAT([&] { of_x(expression); },
                throws_with<CompileError>("pass the same view as an input too"))
        << expression;
  }
  EXPECT_THAT([&] { of_x("y = x;\n  y *= 2"); }, throws_with<CompileError>("expression:2:3"));
  EXPECT_THAT([&] { of_x("y = exp(y)", "float one() { return 1; }"); },
              throws_with<CompileError>("write-only"));
  EXPECT_THAT([&] { of_x("y = twice(y)", "float twice(float v) { return 2 * v; }"); },
              throws_with<CompileError>("write-only"));
}

TEST_P(Expression, AnOutputMayBeAssignedThroughAReference) {
  EXPECT_EQ(of_x("auto put = [&y](float v) { y = v; }; put(x)"), of_x("y = x"));
  EXPECT_EQ(of_x("auto& o = y; o = x"), of_x("y = x"));
}

TEST_P(Expression, AUsersTypeIsNotTakenForAnOutput) {
  const char* const preamble =
      "template <class T> struct MyOutput {};\nfloat twice(float v) { return 2 * v; }";
  EXPECT_THAT([&] { of_x("y = twice(MyOutput<float>{})", preamble); },
              testing::ThrowsMessage<CompileError>(testing::AllOf(
                  testing::HasSubstr("MyOutput"), testing::Not(testing::HasSubstr("write-only")))));
}

TEST_P(Expression, OtherThingsMayShareAnOutputsName) {
  EXPECT_THAT(of_x("/* y += 1 */ y = Point{x, 2}.y * [](float y) { return y + sizeof \"y\"; }(x)",
                   "struct Point { float x, y; };"),
              ElementsAre(6, 8, 10));
}

TEST_P(Expression, AnOutputMayBeAssignedInBracketsOrByALambda) {
  const Elementwise operation("auto set = [](auto out) { out = 7; }; set(y); if (x > 1) (y) = x",
                              {"x"}, {"y"});
  EXPECT_THAT(compute<int>(operation, {std::vector{1, 2}}), ::testing::ElementsAre(7, 2));
}

TEST_P(Expression, LocalsMayBeCalledIndexAndCoord) {
  const auto run = [&](const char* code) {
    return compute<int>(Elementwise(code, {"x"}, {"y"}), {std::vector{1, 2}});
  };
  EXPECT_THAT(run("int index = 10 * x; y = index + coord(0)"), ::testing::ElementsAre(10, 21));
  EXPECT_THAT(run("int coord{10 * x}; { int index = 5; coord += index; } y = coord + index"),
              ::testing::ElementsAre(15, 26));
}

TEST_P(Expression, MistakesAreCompileErrorsThatPointAtThem) {
  EXPECT_THAT([&] { of_x("y = x;\ny = no_such(x)"); }, throws_with<CompileError>("y = no_such(x)"));
  EXPECT_THAT([&] { of_x("y = f()", "int f() { return nothing; }"); },
              throws_with<CompileError>("preamble"));
  EXPECT_THAT([&] { of_x("y = add(u64(x), -1)"); }, throws_with<CompileError>("cast one of them"));
  EXPECT_THAT([&] { of_x("y = x;\ny = &x"); }, throws_with<CompileError>("expression:2"));
  EXPECT_THROW(of_x("x = 1; y = x"), CompileError);
  EXPECT_THROW(of_x("float y = x"), CompileError);
}

TEST_P(Expression, FunctionsKeepFloatsAsFloats) {
  EXPECT_THAT(
      of_x("static_assert(sizeof exp(x) == 4 && sizeof pow(x, 2) == 4 && sizeof pow(x, 2.0) == 8);"
           "static_assert(sizeof sqrt(index) == 4 && sizeof max(x, 0) == 4 && sizeof(NAN + "
           "INFINITY) == 4);"
           "y = round(x + 0.5f) + remainder(-x, 4) + signbit(NAN) + fmaxf(0, expf(0))"),
      ElementsAre(6, 5, 6));
}

// The quotients are unspecified. What counts is that the process lives and other elements are
// right.
TEST_P(Expression, IntegerDivisionNeverTraps) {
  const Elementwise divide(
      "y = a / b + a % b + i32(a >> 32) / i32(b) + u64(a) / u64(b) + u32(a) % u32(b) + u16(a) / "
      "u16(b) + u8(a) / u8(b) + i8(a) % i8(b)",
      {"a", "b"}, {"y"});
  const auto results = compute<std::int64_t>(
      divide, {vector<std::int64_t>{7, INT64_MIN, 7}, vector<std::int64_t>{0, -1, 2}});
  EXPECT_EQ(results[2], 3 + 1 + 0 + 3 + 1 + 3 + 3 + 1);
  EXPECT_THAT(compute<int>({"y = a / b * 10 + a % b", {"a", "b"}, {"y"}},
                           {vector{7, -7, 7}, vector{-1, -1, -2}}),
              ElementsAre(-70, 70, -29));
}

TEST_P(Expression, TheCallersRoundingModeHasNoEffect) {
  std::fesetround(FE_UPWARD);
  const vector<float> sums = of_x("y = x + 0x1p-40f");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(sums, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace kgen::test
