// What is decided before any compile: dtypes, names, limits, promotion and rendering.
#include "codegen/ops/operation.hpp"

#include <array>
#include <set>

#include "codegen/emit/body.hpp"
#include "codegen/types/dtype.hpp"
#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

using codegen::Operation;
using ::testing::ElementsAre, ::testing::HasSubstr, ::testing::Not;

View nowhere(Dtype dtype, Dims shape = {}) {
  return {nullptr, dtype, shape, Device::host()};
}

TEST(Dtypes, ReadTheirOwnNumPysAndPyTorchsNames) {
  for (const codegen::DtypeInfo& known : codegen::kDtypes) {
    EXPECT_EQ(parse_dtype(name_of(known.dtype)), known.dtype);
    EXPECT_EQ(parse_dtype("torch." + std::string(known.alias)), known.dtype);
  }
  EXPECT_EQ(parse_dtype(" np.Float8_E4M3FN "), Dtype::F8E4M3);
  EXPECT_EQ(parse_dtype("half"), Dtype::F16);
  EXPECT_EQ(parse_dtype("torch.float"), Dtype::F32);
}

TEST(Dtypes, UnknownOnesAreRefused) {
  EXPECT_THAT([] { parse_dtype("flaot32"); },
              throws_with<InvalidArgument>("did you mean \"float32\""));
  // f64 to NumPy and f32 to PyTorch; and a format with other values than e4m3fn.
  EXPECT_THROW(parse_dtype("float"), InvalidArgument);
  EXPECT_THROW(parse_dtype("float8_e4m3"), InvalidArgument);
  EXPECT_THROW(size_of(static_cast<Dtype>(17)), InvalidArgument);
}

TEST(Operation, RefusesBadNames) {
  for (const char* name : {"", "1x", "_x", "a__b", "a b", "x;", "é", "int", "and", "xor_eq",
                           "co_await", "bf16", "bool", "cast", "index", "coord", "kgen_x", "y"}) {
    EXPECT_THROW(Elementwise("y = 1", {name}, {"y"}), InvalidArgument) << name;
  }
  EXPECT_THAT([] { Elementwise("y = 1", {"x"}, {"float"}); },
              throws_with<InvalidArgument>("\"float\" is a C++ keyword"));
}

TEST(Operation, RefusesWhatIsEmptyOrPastALimit) {
  EXPECT_THROW(Elementwise(" \n", {}, {"y"}), InvalidArgument);
  EXPECT_THROW(Elementwise("y = 1", {"y"}, {}), InvalidArgument);
  EXPECT_THROW(Elementwise(std::string("y = 1\0", 6), {}, {"y"}), InvalidArgument);

  std::string preamble((1 << 20) - 5, ' ');
  EXPECT_NO_THROW(Elementwise("y = 1", {}, {"y"}, {.preamble = preamble}));
  EXPECT_THAT([&] { Elementwise("y = 10", {}, {"y"}, {.preamble = preamble}); },
              throws_with<InvalidArgument>("1 MiB"));

  std::vector<std::string> inputs;
  while (inputs.size() < 63) inputs.push_back("x" + std::to_string(inputs.size()));
  EXPECT_NO_THROW(Elementwise("y = 1", inputs, {"y"}));
  EXPECT_THAT(
      [&] {
        Elementwise("y = 1", inputs, {"y", "z"});
      },
      throws_with<InvalidArgument>("the limit is 64"));
}

TEST(Operation, RefusesUnknownBuiltinsAndTheirPreambles) {
  EXPECT_THAT([] { Elementwise::builtin("multipy"); },
              throws_with<InvalidArgument>("did you mean \"multiply\""));
  EXPECT_THROW(Elementwise::builtin("add", {.preamble = "int f();"}), InvalidArgument);
}

TEST(Operation, EveryFieldEntersTheIdentity) {
  const std::vector<Elementwise> operations{
      {"y = a", {"a", "b"}, {"y"}},
      {"y = b", {"a", "b"}, {"y"}},
      {"y = a", {"b", "a"}, {"y"}},
      {"y = a", {"a"}, {"b", "y"}},
      {"y = a", {"ab"}, {"y"}},
      {"y = a", {"a", "b"}, {"y"}, {.preamble = ";"}},
      {"y = a", {"a", "b"}, {"y"}, {.preamble = ";\nexact"}},
      {"y = a", {"a", "b"}, {"y"}, {.preamble = ";", .exact = true}},
      {"y = a", {"a", "b"}, {"y"}, {.fast_math = true}},
      {"add", {"x1", "x2"}, {"y"}},
      Elementwise::builtin("add"),
      Elementwise::builtin("add", {.exact = true})};
  std::set<Digest> digests;
  for (const Elementwise& operation : operations) digests.insert(Operation::of(operation).digest);
  EXPECT_EQ(digests.size(), operations.size());
  EXPECT_EQ(Operation::of(Elementwise::builtin("copy")), codegen::copy_operation());
}

TEST(Operation, OnlyRealMentionsOfIndexCost) {
  const auto uses_index = [](const char* expression, const char* preamble = "") {
    return Operation::of({expression, {}, {"y"}, {.preamble = preamble}}).analysis.uses_index;
  };
  EXPECT_TRUE(uses_index("y = 1'000*index"));
  EXPECT_TRUE(uses_index("y = '\"' + coord(0)"));
  EXPECT_TRUE(uses_index("y = AT", "#define AT \\\n index"));
  EXPECT_FALSE(
      uses_index("y = my_index + p.index + p->coord /* index */ + sizeof R\"(\"index)\" // index"));
  EXPECT_FALSE(uses_index("y = f(1)", "#define A 1\nint f(int index) { return index; }"));
}

TEST(Result, HasTheBroadcastShapeAndTheBuiltinsDtype) {
  const Result sum = result_of(Elementwise::builtin("add"),
                               {nowhere(Dtype::U8, {3, 1}), nowhere(Dtype::I8, {2, 1, 0})});
  EXPECT_EQ(sum.dtype, Dtype::I16);
  EXPECT_THAT(sum.shape, ElementsAre(2, 3, 0));
  EXPECT_EQ(result_of(Elementwise::builtin("add"), {nowhere(Dtype::F16), 2.0}).dtype, Dtype::F64);
  EXPECT_EQ(result_of(Elementwise::builtin("where"), {nowhere(Dtype::F64), 1, 2}).dtype,
            Dtype::I32);
  EXPECT_EQ(result_of(Elementwise::builtin("copy"), {nowhere(Dtype::F8E5M2)}).dtype, Dtype::F8E5M2);
  EXPECT_EQ(result_of(Elementwise::builtin("abs"), {nowhere(Dtype::F8E5M2)}).dtype, Dtype::F32);
}

TEST(Result, OfAnExpressionFollowsItsViews) {
  const Elementwise scale("y = a * x", {"a", "x"}, {"y"});
  EXPECT_EQ(result_of(scale, {2.0, nowhere(Dtype::BF16, {4})}).dtype, Dtype::BF16);
  EXPECT_EQ(result_of(scale, {2.0, 1}).dtype, Dtype::F64);
  EXPECT_THROW(result_of({"y = index", {}, {"y"}}, {}), InvalidArgument);
}

TEST(Result, RefusalsNameTheCause) {
  const auto of = [](const char* name, const std::vector<Input>& inputs) {
    return [=] { result_of(Elementwise::builtin(name), inputs); };
  };
  EXPECT_THAT(of("add", {1}), throws_with<InvalidArgument>("takes 2 inputs"));
  EXPECT_THAT(of("less", {UINT64_MAX, 1}), throws_with<InvalidArgument>("both u64 and i32"));
  EXPECT_THAT(of("bitwise_or", {1, nowhere(Dtype::F8E4M3)}),
              throws_with<InvalidArgument>("does not take f8e4m3"));
  EXPECT_THAT(of("add", {nowhere(Dtype::F32, {0}), nowhere(Dtype::F32, {2})}),
              throws_with<InvalidArgument>("does not broadcast"));
}

TEST(Element, HoldsOnlyWhatItMentions) {
  const auto source = [](const Elementwise& operation, Dtype from, Dtype to) {
    return codegen::render_body(Operation::of(operation), std::array{from}, std::array{to});
  };
  EXPECT_THAT(source(Elementwise::builtin("copy"), Dtype::F16, Dtype::F16), Not(HasSubstr("cvt.")));
  const std::string sine = source({"y = sin(x)", {"x"}, {"y"}}, Dtype::BF16, Dtype::F32);
  EXPECT_THAT(sine, HasSubstr("struct bf16"));
  for (const char* unused : {"struct f16", "struct alignas", "saturate(To&", "(cos)", "//:"}) {
    EXPECT_THAT(sine, Not(HasSubstr(unused)));
  }
}

}  // namespace
}  // namespace kgen::test
