// Values at which other array libraries have gone wrong.
#include <bit>
#include <cmath>
#include <limits>

#include "codegen/manifest/notation.hpp"
#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

using std::int32_t, std::uint16_t, std::uint32_t, std::uint8_t, std::vector;
using ::testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

class Numbers : public VectorTest {
 protected:
  template <class T>
  vector<T> copy_to(Dtype dtype, const Column& from) {
    return compute<T>(Elementwise::builtin("copy"), {from}, dtype);
  }
};
KGEN_ON_EACH_DEVICE(Numbers);

TEST_P(Numbers, FloatToIntegerSaturates) {
  EXPECT_THAT(
      copy_to<uint8_t>(Dtype::U8, vector{kNan, -kInfinity, -1.5F, 255.9F, 256.0F, kInfinity}),
      ElementsAre(0, 0, 0, 255, 255, 255));
  EXPECT_THAT(copy_to<int32_t>(Dtype::I32, vector{0x1p31F}), ElementsAre(2147483647));
}

TEST_P(Numbers, AnyByteButZeroIsTrue) {
  // Repeated to an odd length, so that each byte is met in whole vectors and in the tail.
  const auto repeated = []<class T>(const vector<T>& values) {
    vector<T> result;
    while (result.size() < 75) result.insert(result.end(), values.begin(), values.end());
    return result;
  };
  const Column bytes(Dtype::Bool, repeated(vector<uint8_t>{0, 1, 2, 128, 255}));
  const Column ones(Dtype::Bool, vector<uint8_t>(75, 1));
  EXPECT_EQ(copy_to<float>(Dtype::F32, bytes), repeated(vector<float>{0, 1, 1, 1, 1}));
  for (const char* name : {"logical_not", "bitwise_invert"}) {
    EXPECT_EQ(compute<uint8_t>(Elementwise::builtin(name), {bytes}, Dtype::Bool),
              repeated(vector<uint8_t>{1, 0, 0, 0, 0}));
  }
  for (const char* name : {"logical_and", "bitwise_and"}) {
    EXPECT_EQ(compute<uint8_t>(Elementwise::builtin(name), {bytes, ones}, Dtype::Bool),
              repeated(vector<uint8_t>{0, 1, 1, 1, 1}));
  }
  EXPECT_THAT(copy_to<uint8_t>(Dtype::Bool, vector{0.25F, kNan, -0.0F}), ElementsAre(1, 1, 0));
}

TEST_P(Numbers, NarrowingRoundsOnce) {
  EXPECT_THAT(copy_to<uint16_t>(Dtype::F16, vector{1 + 0x1p-11 + 0x1p-30}), ElementsAre(0x3C01));
  EXPECT_THAT(copy_to<uint16_t>(Dtype::BF16, vector{1 + 0x1p-8 + 0x1p-30}), ElementsAre(0x3F81));
  EXPECT_THAT(copy_to<uint16_t>(Dtype::BF16, vector{16842753}), ElementsAre(0x4B81));
  EXPECT_THAT(copy_to<uint8_t>(Dtype::F8E4M3, vector{1 + 0x1p-4F + 0x1p-20F}), ElementsAre(0x39));
}

TEST_P(Numbers, Fp8Saturates) {
  EXPECT_THAT(copy_to<uint8_t>(Dtype::F8E4M3, vector{448.0F, 464.0F, 465.0F, 1e6F, -kInfinity}),
              ElementsAre(0x7E, 0x7E, 0x7E, 0x7E, 0xFE));
}

TEST_P(Numbers, IntegerDivisionFloors) {
  const vector<Column> pairs{vector{-9, 9, -9, 9, INT32_MIN}, vector{4, -4, -4, 0, -1}};
  EXPECT_THAT(compute<int32_t>(Elementwise::builtin("floor_divide"), pairs),
              ElementsAre(-3, -3, 2, 0, INT32_MIN));
  EXPECT_THAT(compute<int32_t>(Elementwise::builtin("remainder"), pairs),
              ElementsAre(3, -3, -1, 0, 0));
}

TEST_P(Numbers, BuiltinsComputeInThePromotedDtypeAndThenCast) {
  const Elementwise add = Elementwise::builtin("add");
  EXPECT_THAT(compute<int32_t>(add, {vector<std::int8_t>{100}, vector<std::int8_t>{100}}),
              ElementsAre(-56));
  // f16 reads as float, so 2048 + 1 is not rounded on its way to an f32 output.
  EXPECT_THAT(compute<float>(add, {{Dtype::F16, vector<uint16_t>{0x6800}},
                                   {Dtype::F16, vector<uint16_t>{0x3C00}}}),
              ElementsAre(2049));
}

TEST_P(Numbers, ABuiltinRefusesItsDtypesAtAnySize) {
  const Buffer buffer = upload(vector{1.0F});
  for (const std::int64_t size : {0, 1}) {
    const View x(buffer.data(), Dtype::F32, {size}, device());
    EXPECT_THAT([&] { context().run(Elementwise::builtin("bitwise_invert"), {x}, {x}); },
                throws_with<InvalidArgument>("does not take f32"));
  }
}

TEST_P(Numbers, ScalarsKeepTheirBits) {
  using Double = std::numeric_limits<double>;
  const vector<Scalar> scalars{1.0 / 3,
                               std::nextafter(1.0, 2.0),
                               Double::denorm_min(),
                               -0.0,
                               Double::infinity(),
                               -Double::infinity(),
                               1.0F / 3,
                               0x1p-149F,
                               kNan,
                               std::bit_cast<float>(0xff800001U),
                               INT64_MIN,
                               UINT64_MAX,
                               std::complex<double>(-0.0, 0.1)};
  for (const Scalar& scalar : scalars) {
    codegen::OperandSpec operand;
    operand.dtype = scalar.dtype();
    operand.scalar = scalar;
    const std::string text = codegen::format_operand(operand);
    for (const Scalar& given : {scalar, codegen::parse_operand(text).scalar.value()}) {
      const Buffer buffer = upload(vector<std::byte>(sizeof(Scalar::Bits)));
      context().fill(View(buffer.data(), scalar.dtype(), {1}, device()), given);
      EXPECT_THAT(download<std::byte>(buffer), ::testing::ElementsAreArray(scalar.bits())) << text;
    }
  }
}

TEST_P(Numbers, FusedStepsRoundOnlyWhereAsked) {
  const vector<Column> halves{{Dtype::BF16, vector<uint16_t>{0x3F80}},
                              {Dtype::BF16, vector<uint16_t>{0x3B80}}};
  EXPECT_THAT(compute<uint16_t>({"z = (x + y) - x", {"x", "y"}, {"z"}}, halves, Dtype::BF16),
              ElementsAre(0x3B80));
  EXPECT_THAT(
      compute<uint16_t>({"z = cast<bf16>(x + y) - x", {"x", "y"}, {"z"}}, halves, Dtype::BF16),
      ElementsAre(0));
}

TEST_P(Numbers, OnlyFastMathContractsAndFlushes) {
  const vector<Column> inputs{vector{1 + 0x1p-12F, 0x1p-70F}, vector{-(1 + 0x1p-11F), 0.0F}};
  EXPECT_THAT(compute<float>({"y = a * a + c", {"a", "c"}, {"y"}}, inputs),
              ElementsAre(0, 0x1p-140F));
  if (device().is_cuda()) {
    EXPECT_THAT(compute<float>({"y = a * a + c", {"a", "c"}, {"y"}, {.fast_math = true}}, inputs),
                ElementsAre(0x1p-24F, 0));
  }
}

TEST_P(Numbers, SubnormalsAndNanPayloadsSurvive) {
  EXPECT_THAT(compute<uint32_t>(Elementwise::builtin("multiply"), {vector{0x1p-126F}, vector{0.5F}},
                                Dtype::F32),
              ElementsAre(0x00400000));
  const vector<uint32_t> bits{0x00000001, 0x807fffff, 0x7f800001, 0xffc12345};
  for (const bool fast_math : {false, true}) {
    EXPECT_EQ(compute<uint32_t>(Elementwise::builtin("copy", {.fast_math = fast_math}),
                                {{Dtype::F32, bits}}, Dtype::F32),
              bits);
  }
}

}  // namespace
}  // namespace kgen::test
