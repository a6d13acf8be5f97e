// The most operands at the highest rank, with no axes to merge. That is 2^32 elements, so indices
// have 64 bits. A GPU computes them all; the host device runs the first blocks of the same grid.
#include <random>

#include "runtime/host/module.hpp"
#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/general_only.hpp"

namespace kgen::test {
namespace {

class AllLimits : public DeviceTest {
 protected:
  static constexpr std::int64_t kCount = std::int64_t{1} << kMaxRank;

  /// The inputs are windows on one table, and every other one runs along a second axis.
  AllLimits() {
    const Shape shape(kMaxRank, 2);
    const View dense(nullptr, Dtype::U8, shape, Device::host());
    test_.outputs.push_back(
        {"", Dtype::U8, {}, shape, {dense.strides().begin(), dense.strides().end()}});
    for (std::size_t i = 1; i < kMaxOperands; ++i) {
      Shape strides(kMaxRank);
      for (std::int64_t& stride : strides) stride = 2 + static_cast<std::int64_t>(random_() % 100);
      strides[i % 2 == 0 ? kMaxRank - 1 : 0] = 1;
      test_.inputs.push_back({"", Dtype::U8, {}, shape, strides});
    }
    for (std::uint8_t& byte : table_) byte = static_cast<std::uint8_t>(random_());
  }

  void check(const Context& runner, Planner how) {
    const codegen::CallSpec call = test_.call();
    const Buffer x = runner.allocate(table_.size());
    const Buffer y = runner.allocate(kCount);
    x.upload(table_.data(), table_.size());
    std::vector<void*> storage(kMaxOperands - 1, x.data());
    storage.push_back(y.data());
    const codegen::OwnedOperands bound = call.bind(storage, device());

    std::int64_t computed = kCount;
    if (device().is_cuda()) {
      runner.run(call.operation, bound.inputs, bound.outputs);
    } else {
      const codegen::Plan plan =
          plan_of({codegen::Operation::of(call.operation), bound.operands()}, how);
      const unsigned threads = launch_config(plan, {}).threads;
      constexpr unsigned kBlocks = 16;
      runtime::HostModule(image_for(shared_engine(), call, how, runtime::Target::host())->binary)
          .run(kBlocks, threads, std::as_bytes(plan.arguments.words()));
      computed = std::int64_t{kBlocks} * threads;
    }
    for (int sample = 0; sample < 500; ++sample) {
      const auto index =
          sample == 0 ? computed - 1 : static_cast<std::int64_t>(random_() % computed);
      std::uint8_t actual = 0;
      y.download(&actual, 1, index);
      ASSERT_EQ(actual, expected_at(index)) << "element " << index;
    }
  }

  Case test_;

 private:
  std::uint8_t expected_at(std::int64_t index) const {
    Shape at(kMaxRank);
    for (std::size_t axis = 0; axis < kMaxRank; ++axis)
      at[axis] = index >> (kMaxRank - 1 - axis) & 1;
    std::uint64_t hash = 7;
    for (const auto& input : test_.inputs) hash = hash * 31 + table_[element_offset(input, at)];
    return static_cast<std::uint8_t>(hash);
  }

  std::mt19937_64 random_{3};
  std::vector<std::uint8_t> table_ = std::vector<std::uint8_t>(4096);
};
KGEN_ON_EACH_DEVICE(AllLimits);

TEST_P(AllLimits, TheSpecialisedKernelRuns) {
  const codegen::Traversal traversal = plan_of(test_.call()).variant.traversal;
  ASSERT_EQ(traversal.rank, kMaxRank);
  ASSERT_TRUE(traversal.index64);
  check(context(), Planner::Best);
}

TEST_P(AllLimits, TheGeneralKernelRuns) {
  if (!device().is_cuda()) return check(context(), Planner::General);
  const GeneralOnly general(context(), test_.call());
  check(general.context(), Planner::General);
  EXPECT_EQ(general.launches(), 1U);
}

TEST_P(AllLimits, BothKernelsCompileForAGpu) {
  const auto target =
      runtime::Target::sm(device().is_cuda() ? context().properties().architecture : 80);
  for (const Planner how : {Planner::Best, Planner::General}) {
    EXPECT_FALSE(image_for(shared_engine(), test_.call(), how, target)->binary.empty());
  }
}

}  // namespace
}  // namespace kgen::test
