#include <limits>

#include "tests/runtime/api/common.hpp"

namespace kgen::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Memory : public DeviceTest {};
KGEN_ON_EACH_DEVICE(Memory);

TEST_P(Memory, FreeingEmptiesABufferAndCanBeRepeated) {
  Buffer buffer = context().allocate(1000);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256, 0U);
  EXPECT_EQ(buffer.location(), Location(device()));
  buffer.free();
  EXPECT_TRUE(buffer.empty());
  EXPECT_EQ(buffer.size(), 0U);
  buffer.free();
  EXPECT_EQ(context().memory_usage().in_use, 0U);
  EXPECT_TRUE(context().allocate(0).empty());
}

TEST_P(Memory, UsageFollowsBuffers) {
  Buffer first = context().allocate(3000);
  Buffer second = context().allocate(500);
  first = std::move(second);
  const MemoryUsage usage = context().memory_usage();
  EXPECT_EQ(usage.in_use, 500U);
  EXPECT_EQ(usage.peak, 3500U);
  EXPECT_GE(usage.reserved, usage.in_use);
  EXPECT_GT(usage.device_free, 0U);
  EXPECT_GE(usage.device_total, usage.device_free);

  first.free();
  context().purge();
  EXPECT_EQ(context().memory_usage().reserved, 0U);
}

TEST_P(Memory, RunningOutIsAnErrorThatLeavesTheContextUsable) {
  for (const std::size_t bytes :
       {context().properties().memory_bytes + 1, std::numeric_limits<std::size_t>::max()}) {
    EXPECT_FALSE(context().would_fit(bytes));
    KGEN_EXPECT_THROW(context().allocate(bytes), OutOfMemory, std::to_string(bytes));
  }
  EXPECT_TRUE(context().would_fit(1 << 20));
  EXPECT_EQ(download<std::int32_t>(upload(counting(4))), counting(4));
}

TEST_P(Memory, ABufferOutlivesItsContextAndEngine) {
  Buffer buffer = Context(Engine({.cache_dir = "off"}), device()).allocate(16);
  buffer.upload(counting(4).data(), 16);
  EXPECT_EQ(download<std::int32_t>(buffer), counting(4));
}

TEST_P(Memory, ViewsAndTransfersStayWithinTheBuffer) {
  const Buffer buffer = upload(counting(8));
  EXPECT_EQ(buffer.view(Dtype::I32, {8}, {-1}, 7).data(), static_cast<char*>(buffer.data()) + 28);
  KGEN_EXPECT_THROW(buffer.view(Dtype::I32, {9}), InvalidArgument, "leaves its buffer of 32 bytes");
  EXPECT_THROW(buffer.view(Dtype::I32, {8}, {-1}, 6), InvalidArgument);
  EXPECT_THROW(buffer.view(Dtype::I32, {1}, {1}, std::int64_t{1} << 62), InvalidArgument);

  Ints part{-1, -2};
  buffer.upload(part.data(), 8, 24);
  buffer.download(part.data(), 8, 20);
  EXPECT_THAT(part, ElementsAre(5, -1));
  EXPECT_THROW(buffer.upload(part.data(), 8, 28), InvalidArgument);
  EXPECT_THROW(buffer.download(part.data(), 8, ~std::size_t{0}), InvalidArgument);
}

TEST_P(Memory, KernelsAddressPinnedAndRegisteredMemory) {
  const Buffer pinned = context().allocate_pinned(4096 * 4);
  Ints own = counting(4096);
  const Buffer registered = context().register_host(own.data(), own.size() * 4);
  EXPECT_EQ(registered.location().kind, MemoryKind::Pinned);
  EXPECT_THROW(context().register_host(own.data(), own.size() * 4), InvalidArgument);

  context().run(plus(), {ints(registered), 1}, {ints(pinned)});
  context().synchronize();
  const auto* const results = static_cast<std::int32_t*>(pinned.data());
  EXPECT_EQ(Ints(results, results + 4096), counting(4096, 1));
}

TEST_P(Memory, APointerLeadsToItsAllocation) {
  const Buffer before = context().allocate(4096);
  const Buffer buffer = context().allocate(4096);
  const Allocation found = context().allocation_of(static_cast<char*>(buffer.data()) + 100);
  EXPECT_EQ(found.location, Location(device()));
  EXPECT_EQ(found.base, buffer.data());
  EXPECT_EQ(found.size, 4096U);

  const Buffer pinned = context().allocate_pinned(4096);
  EXPECT_EQ(context().allocation_of(pinned.data()).location.kind, MemoryKind::Pinned);
  EXPECT_EQ(context().allocation_of(pinned.data()).base, pinned.data());
  EXPECT_EQ(context().allocation_of(&found).location, Location(Device::host()));
  EXPECT_EQ(context().allocation_of(&found).base, nullptr);
}

TEST_P(Memory, MemsetsOfEachWidth) {
  const Buffer buffer = upload(Ints(4, 0));
  auto* const words = static_cast<std::uint32_t*>(buffer.data());
  context().memset8(words, 0x12, 3);
  context().memset16(words + 1, 0x3456, 2);
  context().memset32(words + 2, 0x789abcde, 1);
  EXPECT_THAT(download<std::uint32_t>(buffer), ElementsAre(0x121212, 0x34563456, 0x789abcde, 0));
  KGEN_EXPECT_THROW(context().memset32(static_cast<char*>(buffer.data()) + 2, 0, 1),
                    InvalidArgument, "not aligned");
  EXPECT_THROW(context().memset8(nullptr, 0, 1), InvalidArgument);
}

TEST_P(Memory, BytesTravelInEveryDirection) {
  const Ints values = counting(100);
  const Buffer first = context().allocate(400);
  const Buffer second = context().allocate(400);
  const Buffer pinned = context().allocate_pinned(400);
  context().copy_bytes(first.data(), values.data(), 400);
  context().copy_bytes_async(second.data(), first.data(), 400);
  context().copy_bytes_async(pinned.data(), second.data(), 400);
  Ints back(100);
  context().copy_bytes(back.data(), pinned.data(), 400);
  EXPECT_EQ(back, values);
  KGEN_EXPECT_THROW(context().copy_bytes(first.data(), static_cast<char*>(first.data()) + 4, 8),
                    InvalidArgument, "overlap");
}

TEST_P(Memory, APeersBytesArriveAfterItsWork) {
  for (const Device other : {device(), Device::host()}) {
    const Context peer(shared_engine(), other);
    const Buffer theirs = peer.allocate(1 << 20);
    const Buffer ours = context().allocate(theirs.size());
    peer.memset32(theirs.data(), 7, theirs.size() / 4);
    context().copy_from_peer_async(ours.data(), peer, theirs.data(), ours.size());
    peer.memset32(theirs.data(), 8, theirs.size() / 4);
    EXPECT_EQ(download<std::int32_t>(ours), Ints(1 << 18, 7));
    peer.copy_from_peer(theirs.data(), context(), ours.data(), ours.size());
    EXPECT_EQ(download<std::int32_t>(theirs), Ints(1 << 18, 7));
  }
}

TEST_P(Memory, CopyTakesStridedHostViews) {
  Ints host = counting(12);
  const Buffer buffer = context().allocate(6 * 4);
  const View matrix = buffer.view(Dtype::I32, {2, 3});

  context().copy(matrix, View(host.data(), Dtype::I32, {2, 3}, Device::host()));
  EXPECT_EQ(download<std::int32_t>(buffer), counting(6));
  context().copy(matrix, View(&host[1], Dtype::I32, {3}, Device::host()));
  EXPECT_THAT(download<std::int32_t>(buffer), ElementsAre(1, 2, 3, 1, 2, 3));
  context().copy(matrix, View(&host[8], Dtype::I32, {2, 3}, {1, -4}, Device::host()));
  EXPECT_THAT(download<std::int32_t>(buffer), ElementsAre(8, 4, 0, 9, 5, 1));

  std::vector<double> wide(8, -1);
  context().copy(View(wide.data(), Dtype::F64, {2, 3}, {4, 1}, Device::host()), matrix);
  EXPECT_THAT(wide, ElementsAre(8, 4, 0, -1, 9, 5, 1, -1));
  EXPECT_THROW(context().copy(View(wide.data(), Dtype::F64, {4}, Device::host()), matrix),
               InvalidArgument);
  EXPECT_EQ(context().memory_usage().in_use, buffer.size());
}

TEST_P(Memory, AnArenaReusesAndJoinsItsGaps) {
  Arena arena(context().allocate(1000));
  void* const a = arena.get(1);
  void* const b = arena.get(256);
  void* const c = arena.get(488);
  EXPECT_EQ(static_cast<char*>(b) - static_cast<char*>(a), 256);
  EXPECT_EQ(arena.used(), arena.capacity());
  KGEN_EXPECT_THROW(arena.get(1), OutOfMemory, "1000 of 1000 are in use");

  arena.put(a);
  arena.put(c);
  KGEN_EXPECT_THROW(arena.get(489), OutOfMemory, "the widest gap is 488");
  EXPECT_THROW(arena.put(a), InvalidArgument);
  arena.put(b);
  EXPECT_EQ(arena.get(1000), a);
  arena.reset();
  EXPECT_EQ(arena.used(), 0U);
  EXPECT_EQ(arena.get(0), nullptr);
  EXPECT_THROW(arena.get(~std::size_t{0}), OutOfMemory);

  const View part(arena.get(64), Dtype::I32, {16}, arena.location());
  context().fill(part, 3);
  Ints values(16);
  context().copy_bytes(values.data(), part.data(), 64);
  EXPECT_THAT(values, Each(3));
}

}  // namespace
}  // namespace kgen::test
