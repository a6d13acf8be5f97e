#include <array>

#include "kgen/dlpack.hpp"
#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {
namespace {

constexpr std::uint8_t kDlpackFloat = 2;
constexpr std::array<std::int64_t, 2> kDlpackShape{2, 3};

dlpack::Tensor dense_tensor() {
  return {nullptr, dlpack::kCpu, 0, 2, kDlpackFloat, 32, 1, kDlpackShape.data(), nullptr, 0};
}

kgen_operand imported(const dlpack::Tensor& tensor) {
  auto view = sized<kgen_operand>();
  EXPECT_TRUE(ok(kgen_from_dlpack(&tensor, &view)));
  return view;
}

}  // namespace

TEST_P(CDevice, RunsOnDlpackTensors) {
  const kgen_operand y = upload(std::vector<float>(6));
  dlpack::Tensor dense = dense_tensor();
  dense.device_type = device == KGEN_HOST ? dlpack::kCpu : dlpack::kCuda;
  dense.data = reinterpret_cast<void*>(y.address);

  const std::array<std::int64_t, 2> strides{1, 2};
  dlpack::VersionedTensor transposed{1, 3, nullptr, nullptr, dlpack::kReadOnlyFlag, dense};
  transposed.tensor.data = reinterpret_cast<void*>(upload({-1, 0, 1, 2, 3, 4, 5}).address);
  transposed.tensor.byte_offset = sizeof(float);
  transposed.tensor.strides = strides.data();
  auto x = sized<kgen_operand>();
  ASSERT_TRUE(ok(kgen_from_dlpack_versioned(&transposed, &x)));

  ASSERT_TRUE(ok(run(scale, {f32(10), x}, imported(dense))));
  EXPECT_THAT(download(y), ::testing::ElementsAre(0, 20, 40, 10, 30, 50));
  EXPECT_TRUE(refused(run(scale, {f32(1), imported(dense)}, x), "read-only"));
}

TEST(CDlpack, RestoresTheSignThatCupyDropsFromAStride) {
  const std::array<std::int64_t, 2> strides{-3, (std::int64_t{1} << 62) - 1};
  dlpack::Tensor tensor = dense_tensor();
  tensor.strides = strides.data();
  const kgen_operand view = imported(tensor);
  EXPECT_EQ(view.strides[0], -3);
  EXPECT_EQ(view.strides[1], -1);
}

TEST(CDlpack, KeepsWhereATensorLives) {
  const auto location = [](std::int32_t type, std::int32_t id) {
    dlpack::Tensor tensor = dense_tensor();
    tensor.device_type = type;
    tensor.device_id = id;
    const kgen_operand view = imported(tensor);
    return std::array{view.device, view.memory};
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(location(1, 0), ElementsAre(KGEN_HOST, KGEN_MEMORY_DEFAULT));
  EXPECT_THAT(location(2, 3), ElementsAre(3, KGEN_MEMORY_DEFAULT));
  EXPECT_THAT(location(3, 0), ElementsAre(KGEN_HOST, KGEN_MEMORY_PINNED));
  EXPECT_THAT(location(13, 1), ElementsAre(1, KGEN_MEMORY_MANAGED));
}

TEST(CDlpack, RefusesWhatItCannotReadAndLeavesTheTensorAlone) {
  auto view = sized<kgen_operand>();
  const auto import_with = [&](auto field, auto value) {
    dlpack::Tensor tensor = dense_tensor();
    tensor.*field = value;
    return kgen_from_dlpack(&tensor, &view);
  };
  EXPECT_TRUE(refused(import_with(&dlpack::Tensor::lanes, std::uint16_t{4}), "4 lanes"));
  EXPECT_TRUE(refused(import_with(&dlpack::Tensor::device_type, 10), "device type 10"));
  EXPECT_TRUE(refused(import_with(&dlpack::Tensor::rank, 33), "limit of 32"));
  EXPECT_TRUE(refused(import_with(&dlpack::Tensor::shape, nullptr), "no shape"));
  EXPECT_TRUE(refused(kgen_from_dlpack(nullptr, &view), "`tensor` is null"));

  const auto deleter = [](dlpack::VersionedTensor* /*tensor*/) { ADD_FAILURE() << "deleted"; };
  const dlpack::VersionedTensor future{2, 0, nullptr, deleter, 0, dense_tensor()};
  EXPECT_TRUE(refused(kgen_from_dlpack_versioned(&future, &view), "DLPack 2"));
  EXPECT_EQ(view.kind, 0);
}

}  // namespace kgen::test
