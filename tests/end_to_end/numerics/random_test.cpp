// Random numbers with `index` as the counter. test_random.py checks the numbers themselves.
#include <array>
#include <numeric>

#include "tests/end_to_end/numerics/fixture.hpp"

namespace kgen::test {
namespace {

class Random : public VectorTest {};
KGEN_ON_EACH_DEVICE(Random);

TEST_P(Random, DoesNotDependOnTheLayout) {
  constexpr std::int64_t kRows = 66;
  constexpr std::int64_t kColumns = 70;
  std::vector<std::int64_t> counters(kRows * kColumns);
  std::iota(counters.begin(), counters.end(), 0);
  const auto expected = compute<std::uint32_t>({"y = random_bits(9, n)", {"n"}, {"y"}}, {counters});

  struct Layout {
    Dtype dtype;  // It sets the vector width.
    std::int64_t offset;
    Dims input_strides;
    Dims output_strides;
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

// The multiplications by one of Philox's constants, 0xd2511f53, in a kernel with vectors of 8.
int philox_rounds(const std::string& expression) {
  alignas(16) static std::array<std::uint16_t, 4096> data;
  const View y(data.data(), Dtype::BF16, {4096}, Device::host());
  const std::string ptx =
      Inspection(shared_engine(), {expression, {"s"}, {"y"}}, {Scalar(1)}, {y}, {"sm_90"}).ptx();
  int rounds = 0;
  for (const char* multiplier : {", 3528531795;", ", -766435501;"}) {
    for (std::size_t at = 0; (at = ptx.find(multiplier, at + 1)) != std::string::npos;) ++rounds;
  }
  return rounds;
}

TEST(RandomKernel, SharesPhiloxWithinAVector) {
  try {
    // Each kernel has an unaligned and an aligned version of a vector: 8 + 2 evaluations, or 8 + 8.
    EXPECT_LT(philox_rounds("y = uniform(s, index)"),
              0.7 * philox_rounds("y = uniform(s, 4 * index)"));
  } catch (const Unavailable& error) {
    GTEST_SKIP() << error.what();
  }
}

}  // namespace
}  // namespace kgen::test
