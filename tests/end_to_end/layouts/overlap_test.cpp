// Calls whose operands share memory, and reshapes: both may go through a temporary.
#include <gmock/gmock.h>

#include "codegen/manifest/notation.hpp"
#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

View view_in(const Buffer& buffer, const codegen::OperandSpec& spec) {
  return buffer.view(spec.dtype, spec.shape, spec.strides, spec.offset);
}

/// The offsets of a view's elements, in row-major order of `shape`.
std::vector<std::int64_t> offsets_of(const codegen::OperandSpec& spec, const Shape& shape) {
  std::vector<std::int64_t> offsets;
  for_each_element(shape,
                   [&](const Shape& at, auto) { offsets.push_back(element_offset(spec, at)); });
  return offsets;
}

class SharedMemory : public DeviceTest {
 protected:
  /// Copies inside one array that holds its own offsets, and says whether a temporary was used.
  bool copy_within(const std::string& target_text, const std::string& source_text,
                   bool reshape = false) {
    const codegen::OperandSpec target = codegen::parse_operand(target_text);
    const codegen::OperandSpec source = codegen::parse_operand(source_text);
    const Context fresh(shared_engine(), device());
    Ints expected = counting(std::max(target.storage_bytes(), source.storage_bytes()) / 4);
    const Buffer buffer = fresh.allocate(expected.size() * 4);
    buffer.upload(expected.data(), buffer.size());
    const std::size_t before = fresh.memory_usage().peak;

    if (reshape) {
      fresh.reshape_copy(view_in(buffer, target), view_in(buffer, source));
    } else {
      fresh.copy(view_in(buffer, target), view_in(buffer, source));
    }
    const auto to = offsets_of(target, target.shape);
    const auto from = offsets_of(source, reshape ? source.shape : target.shape);
    for (std::size_t i = 0; i < to.size(); ++i) expected[to[i]] = static_cast<int>(from[i]);
    EXPECT_TRUE(download<std::int32_t>(buffer) == expected) << target_text << " " << source_text;
    return fresh.memory_usage().peak > before;
  }
};
KGEN_ON_EACH_DEVICE(SharedMemory);

TEST_P(SharedMemory, AddingItsOwnTranspose) {
  constexpr int kN = 1024;
  const Buffer x = upload(counting(std::size_t{kN} * kN));
  const View plain = x.view(Dtype::I32, {kN, kN});
  context().run(Elementwise("y = a + b", {"a", "b"}, {"y"}),
                {plain, x.view(Dtype::I32, {kN, kN}, {1, kN})}, {plain});
  Ints expected;
  for (int i = 0; i < kN * kN; ++i) expected.push_back(1025 * (i / kN + i % kN));
  EXPECT_TRUE(download<std::int32_t>(x) == expected);
}

TEST_P(SharedMemory, InputsAtRiskAreReadFirst) {
  EXPECT_TRUE(copy_within("i32[50000]+1", "i32[50000]"));
  EXPECT_TRUE(copy_within("i32[50000]", "i32[50000]:[-1]+49999"));
  EXPECT_TRUE(copy_within("i32[100,100]", "i32[100,100]:[0,100]"));
}

TEST_P(SharedMemory, TheSameOrADisjointViewCostsNothing) {
  EXPECT_FALSE(copy_within("i32[1,5000]", "i32[5000]"));
  EXPECT_FALSE(copy_within("i32[100,50]:[100,2]", "i32[100,50]:[100,2]+1"));
  EXPECT_FALSE(copy_within("i32[100,50]:[100,1]", "i32[100,50]:[100,1]+50"));
}

TEST_P(SharedMemory, ReshapesWithACommonRefinementAreOneCopy) {
  EXPECT_FALSE(copy_within("i32[6,35]", "i32[7,2,15]:[1,7,14]+210", true));
  EXPECT_FALSE(copy_within("i32[4,6]:[7,1]", "i32[2,2,2,3]:[1,2,-4,8]+34", true));
  EXPECT_FALSE(copy_within("i32[1,1]", "i32[]+1", true));
}

TEST_P(SharedMemory, OtherReshapesGoThroughATemporary) {
  EXPECT_TRUE(copy_within("i32[4,6]:[1,4]", "i32[6,4]:[1,6]+24", true));
  EXPECT_TRUE(copy_within("i32[4,6]:[1,4]", "i32[6,4]:[1,6]", true));
  EXPECT_TRUE(copy_within("i32[24]", "i32[6,4]:[1,6]", true));
}

TEST_P(SharedMemory, ReshapesCast) {
  const Buffer x = upload<float>({0.5, 1.5, 2.5, 3.5, 4.5, 5.5});
  const Buffer y = upload(Ints(6));
  context().reshape_copy(y.view(Dtype::I32, {2, 3}, {1, 2}), x.view(Dtype::F32, {3, 2}, {1, 3}));
  EXPECT_EQ(download<std::int32_t>(y), (Ints{0, 4, 3, 2, 1, 5}));
  EXPECT_THAT([&] { context().reshape_copy(y.view(Dtype::I32, {5}), x.view(Dtype::F32, {6})); },
              throws_with<InvalidArgument>("has 6 elements"));
  EXPECT_THAT(
      [&] {
        context().run(Elementwise::builtin("reshape_copy"), {1.0F}, {y.view(Dtype::I32, {6})});
      },
      throws_with<InvalidArgument>("a scalar is 1 element"));
}

}  // namespace
}  // namespace kgen::test
