// The prelude as a whole: its types against the library's, its PTX against its portable code, and
// all of it on the oldest and newest GPUs.
#include <fmt/core.h>

#include "codegen/ops/builtins.hpp"
#include "codegen/types/dtype.hpp"
#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

// The dtypes that read as themselves.
constexpr std::array kPlainDtypes{Dtype::Bool, Dtype::I8,  Dtype::I16, Dtype::I32, Dtype::I64,
                                  Dtype::U8,   Dtype::U16, Dtype::U32, Dtype::U64, Dtype::F32,
                                  Dtype::F64,  Dtype::C64, Dtype::C128};

// A call of the built-in whose last argument is `last` and whose others are `rest`.
std::string call_text(const codegen::Builtin& builtin, std::string_view rest,
                      std::string_view last) {
  std::string text = fmt::format("{}(", builtin.name);
  for (std::size_t i = 1; i < builtin.input_names().size(); ++i) text += fmt::format("{}, ", rest);
  return fmt::format("{}{})", text, last);
}

std::optional<Dtype> result_if_taken(const codegen::Builtin& builtin, Dtype rest, Dtype last) {
  std::vector<Dtype> inputs(builtin.input_names().size(), rest);
  inputs.back() = last;
  try {
    return codegen::result_dtype(builtin, inputs);
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
}

class Prelude : public VectorTest {};
KGEN_ON_EACH_DEVICE(Prelude);

TEST_P(Prelude, FunctionsHaveTheBuiltinsResultTypes) {
  std::string expression;
  for (const codegen::Builtin& builtin : codegen::builtins()) {
    for (const Dtype rest : kPlainDtypes) {
      for (const Dtype last : kPlainDtypes) {
        const auto result = result_if_taken(builtin, rest, last);
        if (!result || (rest != last && builtin.input_names().size() == 1)) continue;
        expression += fmt::format("static_assert(kSame<decltype({}), {}>);\n",
                                  call_text(builtin, fmt::format("{}()", name_of(rest)),
                                            fmt::format("{}()", name_of(last))),
                                  name_of(*result));
      }
    }
  }
  const std::string same =
      "template <class A, class B> constexpr bool kSame = false;\n"
      "template <class A> constexpr bool kSame<A, A> = true;";
  EXPECT_THAT(
      compute<int>({expression + "y = x", {"x"}, {"y"}, {.preamble = same}}, {std::vector{7}}),
      ::testing::ElementsAre(7));
}

// Each element tries 4,096 bit patterns, so 2^20 elements try every f32, and counts disagreements.
const Elementwise& twins_comparison() {
  static const Elementwise comparison(R"(
    int count = 0;
    for (u32 low = 0; low < 4096; ++low) {
      const u32 word = u32(index) << 12 | low;
      const u64 noise = word * 0x9e3779b97f4a7c15ull;
      const float single = bit_cast<float>(word);
      count += narrowing(single) + to_integers(single) + widening(word);
      count += to_integers(bit_cast<double>(u64(word) << 32 | noise >> 32));
      count += to_odd(bit_cast<double>(noise)) + to_odd(single * (1 + (low % 3) * 0x1p-50));
      count += to_odd(word) + to_odd(i32(word)) + to_odd(noise >> low % 64) + to_odd(i64(noise) >> low % 64);
      count += mul_high(word, u32(noise)) != u64(word) * u32(noise) >> 32;
      count += mul_high(noise, 1ull << 40) != noise >> 24;
      count += funnel_right(u32(noise), u32(noise >> 32), low % 32) != u32(noise >> low % 32);
    }
    y = count)",
                                      {}, {"y"}, {.preamble = R"(
    using namespace kgen;
    __device__ int differ(float a, float b) {
      return bit_cast<u32>(a) != bit_cast<u32>(b) && (a == a || b == b);
    }
    template <class To>
    __device__ int encodes(float x, u32 code) {
      return differ(cast<To>(x), read(To{decltype(To::bits)(code)}));
    }
    __device__ int narrowing(float x) {
      return encodes<f16>(x, portable_encode<5, 10, 0x7c00>(x)) + encodes<bf16>(x, portable_encode<8, 7, 0x7f80>(x)) +
             encodes<f8e4m3>(x, portable_encode<4, 3, 0x7e>(x)) + encodes<f8e5m2>(x, portable_encode<5, 2, 0x7b>(x));
    }
    __device__ int widening(u32 bits) {
      return differ(read(f16{u16(bits)}), portable_decode<5, 10>(u16(bits))) +
             differ(read(f8e4m3{u8(bits)}), portable_decode<4, 3>(u8(bits))) +
             differ(read(f8e5m2{u8(bits)}), portable_decode<5, 2>(u8(bits)));
    }
    template <class... To, class From>
    __device__ int saturates(From x) {
      return ((cast<To>(x) != portable_saturate<To>(x)) + ...);
    }
    template <class From>
    __device__ int to_integers(From x) {
      return saturates<i8, u8, i16, u16, i32, u32, i64, u64>(x);
    }
    template <class From>
    __device__ int to_odd(From x) {
      return differ(round_to_odd(x), portable_round_to_odd(x));
    })"});
  return comparison;
}

class Twins : public GpuTest {};

TEST_F(Twins, InlinePtxAgreesWithThePortableCode) {
  constexpr std::int64_t kElements = 1 << 20;
  const Buffer buffer = upload(std::vector<int>(kElements, -1));
  context().run(twins_comparison(), {}, {View(buffer.data(), Dtype::I32, {kElements}, device())});
  const std::vector<int> counts = download<int>(buffer);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    ASSERT_EQ(counts[i], 0) << "among the 4,096 patterns from 0x" << std::hex << (i << 12);
  }
}

// Compiles for real targets, since only they have their inline PTX checked.
class Targets : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      const auto targets = runtime::describe_nvrtc("").targets;
      ends_ = {targets.front().name(), targets.back().name()};
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// The inputs are scalars, so the expression is compiled once rather than for each lane.
  void expect_assembles(const Elementwise& operation, const std::vector<Dtype>& from,
                        const std::vector<Dtype>& to, bool on_newest_too = true) {
    alignas(16) std::array<Scalar::Bits, kMaxOperands> storage{};
    std::vector<Input> inputs;
    std::vector<View> outputs;
    inputs.reserve(from.size());
    outputs.reserve(to.size());
    for (const Dtype dtype : from) inputs.emplace_back(Scalar(dtype, storage[0].data()));
    for (const Dtype dtype : to)
      outputs.emplace_back(storage.at(outputs.size()).data(), dtype, Dims{}, Device::host());
    for (const std::string& arch : std::span(ends_).first(on_newest_too ? 2 : 1)) {
      EXPECT_THAT(Inspection(shared_engine(), operation, inputs, outputs, {arch}).ptx(),
                  ::testing::HasSubstr(".target " + arch));
    }
  }

 private:
  std::vector<std::string> ends_;
};

TEST_F(Targets, EveryCastAssembles) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Dtype> dtypes;
  std::string expression;
  for (const codegen::DtypeInfo& to : codegen::kDtypes) {
    inputs.push_back(fmt::format("from_{}", to.name));
    outputs.push_back(fmt::format("to_{}", to.name));
    dtypes.push_back(to.dtype);
    expression += fmt::format("to_{} = 0", to.name);
    for (const codegen::DtypeInfo& from : codegen::kDtypes) {
      expression += fmt::format(" + cast<{}>(from_{})", to.name, from.name);
    }
    expression += ";\n";
  }
  expect_assembles({expression, inputs, outputs}, dtypes, dtypes);
}

TEST_F(Targets, EveryBuiltinAssembles) {
  // The narrow floats read as f32, and the other integers differ from these only in width.
  for (const Dtype dtype :
       {Dtype::Bool, Dtype::I8, Dtype::U64, Dtype::F32, Dtype::F64, Dtype::C64, Dtype::C128}) {
    std::string expression = "c128 sum = 0;\n";
    for (const codegen::Builtin& builtin : codegen::builtins()) {
      if (result_if_taken(builtin, dtype, dtype))
        expression += fmt::format("sum += {};\n", call_text(builtin, "a", "b"));
    }
    // The complex functions are slow to compile, and are made only of the real ones.
    const bool is_complex = codegen::info(dtype).kind == codegen::DtypeKind::Complex;
    expect_assembles({expression + "y = sum", {"a", "b"}, {"y"}}, {dtype, dtype}, {Dtype::C128},
                     !is_complex);
  }
}

TEST_F(Targets, TheComparisonOfTwinsAssembles) {
  expect_assembles(twins_comparison(), {}, {Dtype::I32});
}

}  // namespace
}  // namespace kgen::test
