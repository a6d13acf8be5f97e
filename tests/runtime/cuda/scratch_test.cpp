// A call's scratch memory: outside a capture, in the caller's graph and in a batch.
#include "runtime/stream/call_scope.hpp"
#include "tests/runtime/cuda/fixture.hpp"

namespace kgen::test {
namespace {

/// On a fake GPU with memory pools, on one without, and on the host device.
class CallScratch : public FakeDriverTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    FakeDriverTest::SetUp();
    machine.set_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, GetParam() == "pools");
  }

  static Context open() {
    return {fake_engine(), GetParam() == "host" ? Device::host() : Device::cuda(0)};
  }

  /// Queues a write to scratch memory, and a copy from there to `stored`.
  void store_through_scratch(const Context& context, std::uint32_t value) {
    const runtime::CallScope scope(context);
    const runtime::ScratchMemory scratch(scope, sizeof value);
    context.memset32(scratch.data(), value, 1);
    context.copy_bytes_async(&stored, scratch.data(), sizeof value);
  }

  std::uint32_t stored = 0;
};

INSTANTIATE_TEST_SUITE_P(Devices, CallScratch, ::testing::Values("pools", "plain", "host"),
                         [](const auto& kind) { return kind.param; });

TEST_P(CallScratch, LastsForTheWorkOfOneCall) {
  const Context context = open();
  store_through_scratch(context, 7);
  context.synchronize();
  EXPECT_EQ(stored, 7U);
  EXPECT_EQ(machine.live("device memory"), 0U);
  EXPECT_EQ(context.memory_usage().in_use, 0U);
  EXPECT_EQ(context.memory_usage().peak, sizeof stored);

  const runtime::CallScope scope(context);
  EXPECT_EQ(runtime::ScratchMemory(scope, 0).data(), nullptr);
  KGEN_EXPECT_THROW(runtime::ScratchMemory(scope, std::size_t{1} << 60), OutOfMemory,
                    "cannot allocate");
}

TEST_P(CallScratch, LivesAsLongAsAnyBatchThatUsesIt) {
  const Context context = open();
  std::optional<Batch> inner =
      context.record([&](const Context& on) { store_through_scratch(on, 7); });
  std::optional<Batch> outer = context.record([&](const Context& on) { on.run(*inner); });
  for (std::optional<Batch>* batch : {&inner, &outer}) {
    stored = 0;
    context.run(**batch);
    context.run(**batch);
    batch->reset();
    context.synchronize();
    EXPECT_EQ(stored, 7U);
  }
  EXPECT_EQ(machine.live("device memory"), 0U);
}

TEST_P(CallScratch, GoesIntoTheCallersGraph) {
  const Context context = open();
  if (!context.device().is_cuda()) GTEST_SKIP() << "the host device has no graphs of the caller's";
  const Current current(context);
  std::optional<Batch> batch =
      context.record([&](const Context& on) { store_through_scratch(on, 7); });
  std::optional<CallerGraph> graph(context.native_stream());
  context.run(*batch);
  store_through_scratch(context, 8);
  graph->end();
  batch.reset();
  context.synchronize();
  graph->replay();
  graph->replay();
  graph.reset();
  context.synchronize();
  EXPECT_EQ(stored, 8U);
  context.synchronize();
  EXPECT_EQ(machine.live("device memory"), 0U);
}

TEST_P(CallScratch, OfASplitReductionGoesIntoBatchesAndGraphs) {
  const Context context = open();
  if (!context.device().is_cuda()) GTEST_SKIP() << "these views have no memory";
  const Current current(context);
  const View y = somewhere(context, 1);
  const View x = somewhere(context, 1 << 26).at(static_cast<const char*>(y.data()) + 256);
  const auto add_up = [&](const Context& on) {
    on.run(Elementwise::builtin("sum").over({0}), {x}, {y});
  };
  add_up(context);
  const auto launched = [&] {
    return machine.calls("LaunchKernel") + machine.calls("LaunchKernelEx");
  };
  const std::size_t launches = launched();
  std::optional<Batch> batch = context.record(add_up);
  std::optional<CallerGraph> graph(context.native_stream());
  context.run(*batch);
  add_up(context);
  graph->end();
  graph->replay();
  graph->replay();
  EXPECT_EQ(launched(), 3 * launches);
  EXPECT_GT(context.memory_usage().peak, 0U);
  batch.reset();
  graph.reset();
  context.synchronize();
  context.synchronize();
  EXPECT_EQ(machine.live("device memory"), 0U);
}

}  // namespace
}  // namespace kgen::test
