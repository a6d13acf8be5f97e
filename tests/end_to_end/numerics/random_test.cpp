// Random numbers with `index` as the counter. test_random.py checks the numbers themselves.
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <sstream>
#include <utility>

#include "tests/end_to_end/numerics/fixture.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

class Random : public VectorTest {};
KGEN_ON_EACH_DEVICE(Random);

// Either would round toward 0 every time.
TEST_P(Random, StochasticRoundingRefusesTooFewBits) {
  const Buffer y = context().allocate(2);
  for (const std::string bits : {"uniform(1, index)", "u16(index)"}) {
    const Elementwise round("y = cast_stochastic<bf16>(0.1f, " + bits + ")", {}, {"y"});
    KGEN_EXPECT_THROW(context().run(round, {}, {y.view(Dtype::BF16, {1})}), CompileError,
                      "takes 32 random bits");
  }
}

TEST_P(Random, DoesNotDependOnTheLayout) {
  constexpr std::int64_t kRows = 66;
  constexpr std::int64_t kColumns = 70;
  std::vector<std::int64_t> counters(kRows * kColumns);
  std::iota(counters.begin(), counters.end(), 0);
  const auto expected = compute<std::uint32_t>({"y = random_bits(9, n)", {"n"}, {"y"}}, {counters});

  struct Layout {
    Dtype dtype;  // It sets the vector width.
    std::int64_t offset;
    std::array<std::int64_t, 2> input_strides;
    std::array<std::int64_t, 2> output_strides;
  };
  const Elementwise operation("y = random_bits(9, index) + x + (coord(1) != index % 70)", {"x"},
                              {"y"});
  const Buffer zeros = upload(std::vector<std::uint64_t>(2 * counters.size()));
  for (const Layout& layout :
       {Layout{Dtype::U32, 0, {kColumns, 1}, {kColumns, 1}},
        Layout{Dtype::U32, 1, {kColumns, 1}, {kColumns, 1}},
        Layout{Dtype::U32, 0, {72, 1}, {72, 1}}, Layout{Dtype::U32, 0, {1, kRows}, {kColumns, 1}},
        Layout{Dtype::U32, 0, {1, kRows}, {1, kRows}},
        Layout{Dtype::U64, 0, {kColumns, 1}, {kColumns, 1}}}) {
    const Buffer buffer = upload(std::vector<std::uint64_t>(2 * counters.size()));
    const auto view = [&](const Buffer& memory, const Dims& strides) {
      std::byte* const first = static_cast<std::byte*>(memory.data()) + layout.offset * 4;
      return View(first, layout.dtype, {kRows, kColumns}, strides, device());
    };
    context().run(operation, {view(zeros, layout.input_strides)},
                  {view(buffer, layout.output_strides)});
    const Buffer result = upload(std::vector<std::uint32_t>(counters.size()));
    context().run(Elementwise::builtin("copy"), {view(buffer, layout.output_strides)},
                  {View(result.data(), Dtype::U32, {kRows, kColumns}, device())});
    EXPECT_EQ(download<std::uint32_t>(result), expected);
  }
}

// A kernel has an aligned and an unaligned version of each vector of 8. This is the number of
// Philox evaluations in the cheaper one, each of which multiplies by 0xd2511f53 about ten times.
long philox_evaluations(const std::string& expression) {
  alignas(16) static std::array<std::uint16_t, 4096> data;
  const View y(data.data(), Dtype::BF16, {4096}, Device::host());
  std::istringstream ptx(
      Inspection(shared_engine(), {expression, {"s"}, {"y"}}, {Scalar(1)}, {y}, {"sm_90"}).ptx());
  int multiplications = 0, fewest = std::numeric_limits<int>::max();
  for (std::string line; std::getline(ptx, line);) {
    if (line.ends_with(", 3528531795;") || line.ends_with(", -766435501;")) ++multiplications;
    if (line.find("st.global.v4") != std::string::npos)
      fewest = std::min(fewest, std::exchange(multiplications, 0));
  }
  return std::lround(fewest / 10.0);
}

TEST(RandomKernel, SharesPhiloxWithinAVector) {
  try {
    EXPECT_EQ(philox_evaluations("y = uniform(s, index)"), 2);
    EXPECT_GE(philox_evaluations("y = uniform(s, 4 * index)"), 6);  // Only a few rounds merge.
  } catch (const Unavailable& error) {
    GTEST_SKIP() << error.what();
  }
}

}  // namespace
}  // namespace kgen::test
