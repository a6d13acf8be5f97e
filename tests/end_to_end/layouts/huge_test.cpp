// Counts and offsets past what 32 bits hold. Far-apart elements touch little memory, so the host
// device runs those too.
#include <fmt/core.h>

#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"

namespace kgen::test {
namespace {

constexpr std::int64_t kGiB = std::int64_t{1} << 30;

class FarApart : public DeviceTest {
 protected:
  /// Copies between two u8 layouts whose slowest axis is strided as far as is given. Only the
  /// planes that are used are written and read back.
  void check(const Shape& shape, const Shape& to, const Shape& from) {
    const auto spec = [&](const Shape& strides) {
      codegen::OperandSpec operand{"", Dtype::U8, {}, shape, strides};
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (strides[axis] < 0) operand.offset -= strides[axis] * (shape[axis] - 1);
      }
      return operand;
    };
    const codegen::OperandSpec target = spec(to);
    const codegen::OperandSpec source = spec(from);
    const Buffer y = context().allocate(target.storage_bytes());
    const Buffer x = context().allocate(source.storage_bytes());
    const auto value = [](std::int64_t index) {
      return static_cast<std::uint8_t>(index % 251 + 1);
    };
    for_each_element(shape, [&](const Shape& at, std::int64_t index) {
      const std::uint8_t byte = value(index);
      const std::uint8_t zero = 0;
      x.upload(&byte, 1, element_offset(source, at));
      y.upload(&zero, 1, element_offset(target, at));
    });
    context().copy(y.view(Dtype::U8, shape, to, target.offset),
                   x.view(Dtype::U8, shape, from, source.offset));
    for_each_element(shape, [&](const Shape& at, std::int64_t index) {
      std::uint8_t byte = 0;
      y.download(&byte, 1, element_offset(target, at));
      ASSERT_EQ(byte, value(index)) << "element " << index;
    });
  }
};
KGEN_ON_EACH_DEVICE(FarApart);

TEST_P(FarApart, TheNarrowKernelIsNotReused) {
  for (const std::int64_t stride : {std::int64_t{8}, kGiB + 8, -kGiB - 8, 2 * kGiB + 8}) {
    check({3}, {1}, {stride});
    check({3}, {stride}, {1});
  }
}

TEST_P(FarApart, EverySignPattern) {
  for (int signs = 0; signs < 64; ++signs) {
    const auto sign = [&](int bit) { return (signs >> bit & 1) != 0 ? -1 : 1; };
    check({3, 4, 5}, {(kGiB + 8) * sign(0), 5L * sign(1), sign(2)},
          {20L * sign(3), 5L * sign(4), sign(5)});
  }
}

TEST_P(FarApart, Tiles) {
  check({2, 17, 33}, {4 * kGiB + 1, 33, 1}, {-2 * kGiB - 16, 1, 17});
}

/// These fill several gigabytes, and are checked on the GPU at every element and on the host at the
/// places where a counter would wrap.
class Billions : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && !HasFailure() && !context().would_fit(11 * kGiB)) {
      GTEST_SKIP() << "this needs 11 GiB of GPU memory";
    }
  }

  /// Checks that byte `i` of the first `count` is `expected(i)`, which `formula` says in CUDA.
  template <class Expected>
  void check_bytes(const Buffer& buffer, std::int64_t count, const std::string& formula,
                   Expected expected) {
    const Module module = context().compile(fmt::format(
        R"(extern "C" __global__ void count_wrong(const unsigned char* x, long long n, int* wrong) {{
             const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
             if (i < n && x[i] != (unsigned char)({})) *wrong = 1;
           }})",
        formula));
    const Buffer wrong = upload<int>({0});
    context().launch(module, "count_wrong", count, {buffer.data(), count, wrong.data()});
    EXPECT_EQ(download<int>(wrong)[0], 0);
    for (const std::int64_t i : {std::int64_t{0}, 2 * kGiB - 1, 2 * kGiB, 4 * kGiB, count - 1}) {
      if (i >= count) continue;
      std::uint8_t byte = 0;
      buffer.download(&byte, 1, i);
      EXPECT_EQ(byte, static_cast<std::uint8_t>(expected(i))) << "byte " << i;
    }
  }
};

TEST_F(Billions, EachElementIsVisitedOnce) {
  const Elementwise increment("y = x + 1", {"x"}, {"y"});
  const Buffer buffer = context().allocate(5'000'000'001);
  for (const std::int64_t n : {2 * kGiB - (1 << 20), 2 * kGiB - 1, 2 * kGiB, 2 * kGiB + 1,
                               4 * kGiB - 127, 4 * kGiB + 5, std::int64_t{5'000'000'000}}) {
    context().memset8(buffer.data(), 0, n + 1);
    const View view = buffer.view(Dtype::U8, {n});
    context().run(increment, {view}, {view});
    check_bytes(buffer, n + 1, "i < n - 1", [&](std::int64_t i) { return i < n; });
  }
}

TEST_F(Billions, BytesPastTwoGigabytesWithNarrowIndices) {
  constexpr std::int64_t kCount = kGiB / 2 + 1;
  const Buffer x = context().allocate(4 * kCount);
  const Buffer y = context().allocate(4 * kCount);
  context().run(Elementwise("y = index % 251", {}, {"y"}), {}, {x.view(Dtype::U8, {4 * kCount})});
  context().copy(y.view(Dtype::F32, {kCount}), x.view(Dtype::F32, {kCount}));
  check_bytes(y, 4 * kCount, "i % 251", [](std::int64_t i) { return i % 251; });
}

TEST_F(Billions, TransposedAndStrided) {
  constexpr std::int64_t kRows = 70'001;
  constexpr std::int64_t kColumns = 71'429;
  const Buffer x = context().allocate(kRows * kColumns);
  const Buffer y = context().allocate(kRows * kColumns);
  const View source = x.view(Dtype::U8, {kRows, kColumns}, {1, kRows});
  context().run(Elementwise("y = index % 251 + coord(0)", {}, {"y"}), {}, {source});
  context().copy(y.view(Dtype::U8, {kRows, kColumns}), source);
  check_bytes(y, kRows * kColumns, fmt::format("i % 251 + i / {}", kColumns),
              [](std::int64_t i) { return i % 251 + i / kColumns; });
}

}  // namespace
}  // namespace kgen::test
