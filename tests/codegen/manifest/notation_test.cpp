#include "codegen/manifest/notation.hpp"

#include <gmock/gmock.h>

#include <locale>

#include "kgen/error.hpp"
#include "tests/support/comma_locale.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

using testing::ElementsAre;

std::string respelled(std::string_view text) {
  return format_operand(parse_operand(text));
}

TEST(Notation, ReadsAStridedView) {
  const OperandSpec operand = parse_operand("x=f16[2,8]:[16,-1]+7");
  EXPECT_EQ(operand.name, "x");
  EXPECT_EQ(operand.dtype, Dtype::F16);
  EXPECT_THAT(operand.shape, ElementsAre(2, 8));
  EXPECT_THAT(operand.strides, ElementsAre(16, -1));
  EXPECT_EQ(operand.offset, 7);
  EXPECT_EQ(operand.storage_bytes(), 48U);
}

TEST(Notation, WritesWhatItReads) {
  for (const char* text :
       {"f32[64,128]", "f32[]", "f32[64,128]:[1,64]", "f32[8]:[-1]+7", "u8[0]", "x=bf16[4,4]:[0,1]",
        "a=f32(2.5)", "i64(-3)", "f32(-inf)", "bool(1)", "c64(1,2)", "f32(bits:0x7fc00001)"}) {
    EXPECT_EQ(respelled(text), text);
  }
}

TEST(Notation, TakesOtherSpellings) {
  EXPECT_EQ(respelled(" x = torch.BFloat16 [ 2 , 3 ] : [ 3 , 1 ] + 0 "), "x=bf16[2,3]");
  EXPECT_EQ(respelled("float8_e4m3fn[8,]"), "f8e4m3[8]");
  EXPECT_EQ(respelled("Complex64( 1 )"), "c64(1,0)");
}

TEST(Notation, NamesTheCauseOfAnError) {
  const auto refused = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { parse_operand(text); }, test::throws_with<InvalidArgument>(cause));
  };
  refused("f33[8]", "f33");
  refused("f32", "expected a shape");
  refused("f32[8", "expected ',' or ']' at the end");
  refused("f32[8x8]", "\"x8]\"");
  refused("f32[8]:[1,1]", "2 strides for a shape of rank 1");
  refused("f32[8]:[-1]", "at least +7");
  refused("f32[8] f32[8]", "nothing more");
  refused("f32(2", "')'");
  refused("=f32[8]", "a name");
  refused("f32[-1]", "-1");
  refused("f32[99999999999999999999]", "2^62");
  refused("f32[4294967296,4294967296]", "2^62");
  refused("f32[1]+9223372036854775807", "2^62");
  std::string ones = "1";
  for (int i = 0; i < 32; ++i) ones += ",1";
  refused("f32[" + ones + "]", "limit of 32");
}

TEST(Notation, IgnoresTheLocale) {
  const test::CommaLocale locale;
  EXPECT_EQ(respelled("f32(2.5)") + respelled("u8[2]:[1234567]"), "f32(2.5)u8[2]:[1234567]");
  if (!test::CommaLocale::is_in_force()) GTEST_SKIP() << "only C++ had a comma locale";
}

TEST(CallSpec, NamesUnnamedOperandsByPosition) {
  const CallSpec call =
      parse_call({"out0 = in1 * a", false, {"a=f32(2)", "f32[8]"}, {"f32[8]"}, {}});
  EXPECT_THAT(Operation::of(call.operation).inputs, ElementsAre("a", "in1"));
  EXPECT_THAT(Operation::of(call.operation).outputs, ElementsAre("out0"));
}

TEST(CallSpec, RefusesAValueAsAnOutput) {
  EXPECT_THAT(
      [] {
        parse_call({"copy", true, {"f32[]"}, {"f32(1)"}, {}});
      },
      test::throws_with<InvalidArgument>("write f32[]"));
}

TEST(CallSpec, OfLiveOperandsKeepsMisalignmentAndRoomForReversedAxes) {
  alignas(256) std::array<float, 64> storage{};
  const std::array<Input, 2> inputs{2.0F,
                                    View(&storage[41], Dtype::F32, {8}, {-1}, Device::host())};
  const std::array outputs{View(&storage[1], Dtype::F32, {8}, Device::host())};
  const Elementwise scale("y = a * x", {"a", "x"}, {"y"});

  const CallSpec call = CallSpec::of(Operation::of(scale), {inputs, outputs});

  EXPECT_EQ(format_operand(call.inputs[0]), "a=f32(2)");
  EXPECT_EQ(format_operand(call.inputs[1]), "x=f32[8]:[-1]+9");
  EXPECT_EQ(format_operand(call.outputs[0]), "y=f32[8]+1");
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(call.bind_placeholders().outputs[0].data()) % 256, 4U);
}

}  // namespace
}  // namespace kgen::codegen
