#include <numeric>

#include "tests/runtime/cuda/fixture.hpp"

namespace kgen::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Transfers : public FakeDriverTest {
 protected:
  static std::vector<std::int32_t> contents(const Buffer& buffer) {
    std::vector<std::int32_t> values(buffer.size() / 4);
    buffer.download(values.data(), buffer.size());
    return values;
  }
};

TEST_F(Transfers, BetweenTwoGpusFollowBothStreams) {
  const Engine engine = fake_engine();
  const Context first(engine, Device::cuda(0));
  const Context second(engine, Device::cuda(1));
  Buffer source = first.allocate(64);
  const Buffer target = second.allocate(64);
  first.memset32(source.data(), 7, 16);
  second.copy_from_peer_async(target.data(), first, source.data(), 64);
  EXPECT_THAT(contents(target), Each(7));

  first.memset32(source.data(), 8, 16);
  second.copy_from_peer_async(target.data(), first, source.data(), 64);
  first.memset32(source.data(), 9, 16);
  source.free();
  first.synchronize();
  EXPECT_THAT(contents(target), Each(8));
  EXPECT_EQ(machine.calls("MemcpyPeerAsync"), 2U);
}

TEST_F(Transfers, EventsAndCallbacksWaitForQueuedWork) {
  const Context gpu(fake_engine(), Device::cuda(0));
  bool called = false;
  run_numbered(gpu, 1);
  // The buffer may not be freed on the driver's thread.
  gpu.when_done([&, owned = std::make_shared<Buffer>(gpu.allocate(16))] { called = true; });
  const Event event = gpu.record_event();
  EXPECT_FALSE(event.done());
  EXPECT_FALSE(called);
  Context(fake_engine(), Device::host()).wait(event);
  EXPECT_TRUE(event.done());
  EXPECT_TRUE(called);
  gpu.synchronize();
}

TEST_F(Transfers, FreesWaitForQueuedWork) {
  const Context gpu(fake_engine(), Device::cuda(0));
  std::vector<float> own(256);
  for (const Buffer& buffer :
       {gpu.allocate(1024), gpu.allocate_pinned(1024), gpu.register_host(own.data(), 1024)}) {
    gpu.copy(buffer.view(Dtype::F32, {200}, {1}, 4), buffer.view(Dtype::F32, {200}));
  }
  EXPECT_EQ(machine.ran().size(), 6U);
}

TEST_F(Transfers, AnAllocationTrimsThePoolAndTriesOnceMore) {
  const Context gpu(fake_engine(), Device::cuda(0));
  constexpr std::size_t kMost = fake::kMemoryBytes / 2 + 1;
  gpu.allocate(kMost).free();
  EXPECT_TRUE(gpu.would_fit(kMost));
  const Buffer kept = gpu.allocate(kMost);
  EXPECT_EQ(machine.calls("MemAllocFromPoolAsync"), 3U);

  EXPECT_FALSE(gpu.would_fit(kMost));
  KGEN_EXPECT_THROW(gpu.allocate(kMost), OutOfMemory, "Fake GPU 0");
  EXPECT_EQ(machine.calls("MemAllocFromPoolAsync"), 5U);
  EXPECT_EQ(gpu.memory_usage().in_use, kMost);
}

TEST_F(Transfers, HostViewsArePackedWithoutTouchingTheirGaps) {
  const Context gpu(fake_engine(), Device::cuda(0));
  std::vector<std::int32_t> host(12);
  std::iota(host.begin(), host.end(), 0);
  const Buffer buffer = gpu.allocate(6 * 4);
  const View matrix = buffer.view(Dtype::I32, {2, 3});

  gpu.copy(matrix, View(&host[8], Dtype::I32, {2, 3}, {-8, 1}, Device::host()));
  EXPECT_THAT(contents(buffer), ElementsAre(8, 9, 10, 0, 1, 2));
  gpu.copy(View(host.data(), Dtype::I32, {2, 3}, {6, 2}, Device::host()), matrix);
  EXPECT_THAT(host, ElementsAre(8, 1, 9, 3, 10, 5, 0, 7, 1, 9, 2, 11));
  EXPECT_EQ(machine.ran().size(), 0U) << "the layouts agree, so no kernel is needed";

  gpu.copy(matrix, View(host.data(), Dtype::I32, {2, 3}, {1, 2}, Device::host()));
  EXPECT_EQ(machine.ran().size(), 1U);
  const View on_host(host.data(), Dtype::I32, {2, 3}, Device::host());
  KGEN_EXPECT_THROW(gpu.run(numbered(1), {on_host}, {matrix}), InvalidArgument, "ordinary host");
}

TEST_F(Transfers, ACheckedContextAsksWhereMemoryReallyIs) {
  const Context gpu(fake_engine(), Device::cuda(0), {.checked = true});
  const Buffer elsewhere = Context(fake_engine(), Device::cuda(1)).allocate(1024);
  Buffer own = gpu.allocate(1024);
  const View x = own.view(Dtype::F32, {256});
  const Prepared prepared = gpu.prepare(numbered(1), {x}, {x});
  gpu.run(prepared, {own.data()}, {own.data()});
  KGEN_EXPECT_THROW(gpu.run(prepared, {elsewhere.data()}, {own.data()}), InvalidArgument, "cuda:1");
  own.free();
  gpu.synchronize();
  KGEN_EXPECT_THROW(gpu.run(numbered(1), {x}, {x}), InvalidArgument, "freed");
}

}  // namespace
}  // namespace kgen::test
