#include "codegen/types/scalar.hpp"

#include <gmock/gmock.h>

#include <cfenv>
#include <cstring>
#include <limits>
#include <random>

#include "kgen/error.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

std::uint64_t bits_of(const Scalar& scalar) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, scalar.bits().data(), sizeof bits);
  return bits;
}

std::uint64_t parsed_bits(Dtype dtype, std::string_view text) {
  return bits_of(parse_number(dtype, text));
}

TEST(Number, ReadsEachSpelling) {
  EXPECT_EQ(parsed_bits(Dtype::F32, "2.5"), 0x40200000U);
  EXPECT_EQ(parsed_bits(Dtype::F32, " -INF "), 0xff800000U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "-0"), 0x80000000U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "NaN"), 0x7fc00000U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "0x1p-149"), 1U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "1e-99999"), 0U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "Bits : 0x7FC00001"), 0x7fc00001U);
  EXPECT_EQ(parsed_bits(Dtype::F64, "0.1"), 0x3fb999999999999aU);
  EXPECT_EQ(parsed_bits(Dtype::F16, "65504"), 0x7bffU);
  EXPECT_EQ(parsed_bits(Dtype::BF16, "-2"), 0xc000U);
  EXPECT_EQ(parsed_bits(Dtype::F8E4M3, "1e6"), 0x7eU);
  EXPECT_EQ(parsed_bits(Dtype::F8E5M2, "1.5"), 0x3eU);
  EXPECT_EQ(parsed_bits(Dtype::I8, "-3"), 0xfdU);
  EXPECT_EQ(parsed_bits(Dtype::I32, "1e3"), 1000U);
  EXPECT_EQ(parsed_bits(Dtype::I64, "-9223372036854775808"), 0x8000000000000000U);
  EXPECT_EQ(parsed_bits(Dtype::U64, "18446744073709551615"), 0xffffffffffffffffU);
  EXPECT_EQ(parsed_bits(Dtype::Bool, "True"), 1U);
  EXPECT_EQ(parsed_bits(Dtype::C64, "1, 2"), 0x400000003f800000U);
}

TEST(Number, RoundsADecimalOnce) {
  // Halfway between 1 and the next f16, then just past it by less than any double can hold.
  EXPECT_EQ(parsed_bits(Dtype::F16, "1.00048828125"), 0x3c00U);
  EXPECT_EQ(parsed_bits(Dtype::F16, "1.000488281250000000000000000000000000000001"), 0x3c01U);
  EXPECT_EQ(parsed_bits(Dtype::F16, "-1.001464843749999999999999999999999999999999"), 0xbc01U);
  EXPECT_EQ(parsed_bits(Dtype::F64, "9007199254740993.00000000000000000000001"),
            0x4340000000000001U);
}

TEST(Number, LeavesTheRoundingModeAloneAndIgnoresIt) {
  std::fesetround(FE_TOWARDZERO);
  const std::uint64_t bits = parsed_bits(Dtype::F32, "0.1");
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(bits, 0x3dcccccdU);
  EXPECT_EQ(mode, FE_TOWARDZERO);
}

TEST(Number, TakesTheSuffixesOfC) {
  EXPECT_EQ(parsed_bits(Dtype::F32, "2.5f"), 0x40200000U);
  EXPECT_EQ(parsed_bits(Dtype::F32, "-1e1F"), 0xc1200000U);
  EXPECT_EQ(parsed_bits(Dtype::F64, "0.1f"), 0x3fb99999a0000000U);
  EXPECT_EQ(parsed_bits(Dtype::F64, "0.1L"), 0x3fb999999999999aU);
  EXPECT_EQ(parsed_bits(Dtype::U8, "0x1f"), 31U);
  EXPECT_EQ(parsed_bits(Dtype::U8, "0x1fu"), 31U);
  EXPECT_EQ(parsed_bits(Dtype::U64, "18446744073709551615ULL"), 0xffffffffffffffffU);
  for (const char* text : {"f", "2.5ff", "-1u", "1e39f", "1lul"}) {
    EXPECT_THAT([&] { parse_number(Dtype::F64, text); },
                test::throws_with<InvalidArgument>("not a number"));
  }
}

TEST(Number, RefusesWhatTheDtypeCannotHold) {
  const auto refused = [](Dtype dtype, const char* text, const char* cause) {
    EXPECT_THAT([&] { parse_number(dtype, text); }, test::throws_with<InvalidArgument>(cause));
  };
  refused(Dtype::U8, "256", "from 0 to 255");
  refused(Dtype::U64, "18446744073709551616", "to 18446744073709551615");
  refused(Dtype::I32, "2.5", "whole numbers");
  refused(Dtype::I32, "nan", "whole numbers");
  refused(Dtype::F16, "65520", "too large for f16");
  refused(Dtype::F64, "-1e99999", "too large for f64");
  refused(Dtype::F32, "2,5", "not a number");
  refused(Dtype::F32, "", "not a number");
  refused(Dtype::F16, "bits:0x10000", "16 bits");
}

TEST(Number, TextKeepsEveryBit) {
  const auto check = [](Dtype dtype, std::uint64_t low, std::uint64_t high) {
    const std::array words{low, high};
    const Scalar value(dtype, words.data());
    ASSERT_EQ(parse_number(dtype, format_number(value)).bits(), value.bits())
        << name_of(dtype) << " " << format_number(value);
  };
  for (const Dtype dtype : {Dtype::Bool, Dtype::I8, Dtype::U8, Dtype::F8E4M3, Dtype::F8E5M2}) {
    for (std::uint64_t bits = 0; bits < 256; ++bits) check(dtype, bits, 0);
  }
  for (std::uint64_t bits = 0; bits < 65536; ++bits) {
    check(Dtype::F16, bits, 0);
    check(Dtype::BF16, bits, 0);
  }
  std::mt19937_64 random(1);
  for (const Dtype dtype :
       {Dtype::I64, Dtype::U64, Dtype::F32, Dtype::F64, Dtype::C64, Dtype::C128}) {
    for (int i = 0; i < 1000; ++i) check(dtype, random(), random());
    for (int bit = 0; bit < 64; ++bit) {
      check(dtype, std::uint64_t{1} << bit, 1);
      check(dtype, ~std::uint64_t{0} << bit, 1);
    }
  }
  EXPECT_EQ(format_number(parse_number(Dtype::F16, "0.1")), "0.1");
}

TEST(ScalarCast, NarrowsWithOneRounding) {
  EXPECT_EQ(bits_of(Scalar(1 + 0x1p-11 + 0x1p-30).cast(Dtype::F16)), 0x3c01U);
  EXPECT_EQ(bits_of(Scalar(1 + 0x1p-8 + 0x1p-30).cast(Dtype::BF16)), 0x3f81U);
  EXPECT_EQ(bits_of(Scalar(16842753).cast(Dtype::BF16)), 0x4b81U);
  EXPECT_EQ(bits_of(Scalar(1 + 0x1p-4F + 0x1p-20F).cast(Dtype::F8E4M3)), 0x39U);
}

TEST(ScalarCast, AgreesWithTheHardwareOnFloats) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 10000; ++i) {
    const auto integer = static_cast<std::int64_t>(random());
    const double value = std::ldexp(static_cast<double>(integer), i % 300 - 230);
    ASSERT_EQ(Scalar(value).cast(Dtype::F32).bits(), Scalar(static_cast<float>(value)).bits());
    ASSERT_EQ(Scalar(integer).cast(Dtype::F32).bits(), Scalar(static_cast<float>(integer)).bits());
  }
}

TEST(ScalarCast, SaturatesFloatsAndWrapsIntegers) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(bits_of(Scalar(kInfinity).cast(Dtype::F8E5M2)), 0x7bU);
  EXPECT_EQ(bits_of(Scalar(1e6).cast(Dtype::F16)), 0x7c00U);
  EXPECT_EQ(bits_of(Scalar(256.0).cast(Dtype::U8)), 255U);
  EXPECT_EQ(bits_of(Scalar(-1.5).cast(Dtype::I8)), 0xffU);
  EXPECT_EQ(bits_of(Scalar(std::nan("")).cast(Dtype::I64)), 0U);
  EXPECT_EQ(bits_of(Scalar(257).cast(Dtype::U8)), 1U);
  EXPECT_EQ(bits_of(Scalar(std::complex<float>(0, 2)).cast(Dtype::Bool)), 1U);
  EXPECT_EQ(bits_of(Scalar(std::complex<double>(3, 2)).cast(Dtype::I32)), 3U);
  EXPECT_EQ(Scalar(-2).cast(Dtype::C64).bits(), Scalar(std::complex<float>(-2, 0)).bits());
}

}  // namespace
}  // namespace kgen::codegen
