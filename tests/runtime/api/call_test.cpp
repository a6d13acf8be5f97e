#include <thread>

#include "tests/runtime/api/common.hpp"

namespace kgen::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Calls : public DeviceTest {};
KGEN_ON_EACH_DEVICE(Calls);

TEST_P(Calls, RepeatWithOtherPointersAndScalars) {
  const Buffer x = upload(counting(64));
  for (const std::int32_t a : {1, 20, 300}) {
    const Buffer y = context().allocate(x.size());
    context().run(plus(), {ints(x), a}, {ints(y)});
    EXPECT_EQ(download<std::int32_t>(y), counting(64, a));
  }
}

TEST_P(Calls, ARepeatNoticesOverlapAndMisalignment) {
  const Buffer memory = upload(counting(8192));
  context().run(plus(), {ints(memory, 4000), 0}, {ints(memory, 4000, 4096)});
  for (const std::int64_t shift : {4, 1, 0}) {
    const Ints start = counting(8192);
    memory.upload(start.data(), memory.size());
    context().run(plus(), {ints(memory, 4000), 10}, {ints(memory, 4000, shift)});
    Ints expected = start;
    std::iota(expected.begin() + shift, expected.begin() + shift + 4000, 10);
    EXPECT_EQ(download<std::int32_t>(memory), expected) << "shifted by " << shift;
  }
  EXPECT_EQ(context().memory_usage().in_use, memory.size());
  EXPECT_EQ(context().memory_usage().peak, memory.size() + 4000 * 4);
}

TEST_P(Calls, ARepeatIsStillRefusedWhatTheFirstWouldBe) {
  const Buffer x = upload(counting(64));
  const Buffer y = context().allocate(x.size());
  context().run(plus(), {ints(x), 1}, {ints(y)});
  const View read_only = ints(y).at(static_cast<const void*>(y.data()));
  EXPECT_THROW(context().run(plus(), {ints(x), 1}, {read_only}), InvalidArgument);
  EXPECT_THROW(context().run(plus(), {ints(x).at(nullptr), 1}, {ints(y)}), InvalidArgument);
  EXPECT_THROW(context().run(plus(), {ints(x)}, {ints(y)}), InvalidArgument);
}

TEST_P(Calls, RefuseAViewOnAnotherDevice) {
  const Buffer y = upload(counting(4));
  const View elsewhere(y.data(), Dtype::I32, {4}, Device::cuda(7));
  KGEN_EXPECT_THROW(context().run(plus(), {elsewhere, 1}, {ints(y)}), InvalidArgument,
                    "input 0, i32[4], is in the memory of cuda:7");
  KGEN_EXPECT_THROW(context().fill(elsewhere, 1), InvalidArgument, "output 0");
  EXPECT_EQ(download<std::int32_t>(y), counting(4));
}

TEST_P(Calls, AFailedCheckIsReportedOnceAndTheContextGoesOn) {
  const Elementwise guarded("kgen_check(x != a); y = x", {"x", "a"}, {"y"});
  const Buffer x = upload(counting(4));
  const Buffer y = upload(Ints(4, -1));
  context().run(guarded, {ints(x), 2}, {ints(y)});
  KGEN_EXPECT_THROW(context().synchronize(), CheckFailed, "kgen_check(x != a)");
  EXPECT_THAT(download<std::int32_t>(y), ElementsAre(0, 1, -1, 3));
  context().run(guarded, {ints(x), 9}, {ints(y)});
  EXPECT_NO_THROW(context().synchronize());
  context().run(guarded, {ints(x), 0}, {ints(y)});
  EXPECT_THROW(context().synchronize(), CheckFailed);
}

TEST_P(Calls, ACheckedContextRefusesAViewThatLeavesItsAllocation) {
  const Context checked(shared_engine(), device(), {.checked = true});
  const Buffer x = checked.allocate(256);
  const Buffer neighbour = checked.allocate(256);
  checked.run(plus(), {ints(x), 1}, {ints(x)});
  const View too_long(x.data(), Dtype::I32, {1 << 20}, device());
  const View backwards(x.data(), Dtype::I32, {2}, {-1}, device());
  const View into_neighbour(x.data(), Dtype::I32, {200}, device());
  for (const View& view : {too_long, backwards, into_neighbour}) {
    KGEN_EXPECT_THROW(checked.fill(view, 0), InvalidArgument, "leaves its allocation");
  }
  KGEN_EXPECT_THROW(checked.memset8(x.data(), 0, 4096), InvalidArgument, "leave their allocation");
}

TEST_P(Calls, PreparedOnesTakeNewPointersAndScalars) {
  const View layout(nullptr, Dtype::I32, {64}, device());
  const Prepared call = context().prepare(plus(), {layout, 0}, {layout});
  const Buffer x = upload(counting(64));
  const Buffer y = context().allocate(x.size());
  const Counters before = shared_engine().counters();
  context().run(call, {x.data(), 5}, {y.data()});
  context().run(call, {y.data(), 2}, {y.data()});
  EXPECT_EQ(download<std::int32_t>(y), counting(64, 7));
  EXPECT_EQ(shared_engine().counters().memory_hits, before.memory_hits) << "it was looked up";
}

TEST_P(Calls, PreparedOnesReplanForMisalignmentAndOverlap) {
  const View layout(nullptr, Dtype::I32, {4000}, device());
  const Prepared call = context().prepare(plus(), {layout, 0}, {layout});
  for (const std::int64_t shift : {4097, 4}) {
    Ints expected = counting(8192);
    const Buffer memory = upload(expected);
    context().run(call, {memory.data(), 10}, {static_cast<std::int32_t*>(memory.data()) + shift});
    std::iota(expected.begin() + shift, expected.begin() + shift + 4000, 10);
    EXPECT_EQ(download<std::int32_t>(memory), expected) << "shifted by " << shift;
  }
}

TEST_P(Calls, PreparedOnesCheckTheirArguments) {
  const Buffer x = upload(counting(64));
  const Prepared call = context().prepare(plus(), {ints(x), 0}, {ints(x)});
  void* const data = x.data();
  KGEN_EXPECT_THROW(context().run(call, {data}, {data}), InvalidArgument, "2 inputs and 1 outputs");
  KGEN_EXPECT_THROW(context().run(call, {data, 1.0}, {data}), InvalidArgument, "dtype i32");
  KGEN_EXPECT_THROW(context().run(call, {1, 1}, {data}), InvalidArgument, "pass a pointer");
  EXPECT_THROW(context().run(call, {nullptr, 1}, {data}), InvalidArgument);
  EXPECT_THROW(context().run(call, {static_cast<char*>(data) + 1, 1}, {data}), InvalidArgument);
  EXPECT_EQ(download<std::int32_t>(x), counting(64));
}

TEST_P(Calls, ManySetsRunAsIfOneByOne) {
  std::vector<Buffer> buffers;
  std::vector<OperandSet> sets;
  for (std::size_t i = 0; i < 150; ++i) {
    const Buffer& buffer = buffers.emplace_back(upload(counting(i * i % 2311)));
    sets.push_back({{ints(buffer), 3}, {ints(buffer)}});
  }
  context().run_many(plus(), sets);
  for (const Buffer& buffer : buffers) {
    EXPECT_EQ(download<std::int32_t>(buffer), counting(buffer.size() / 4, 3));
  }
}

TEST_P(Calls, OneBadSetStopsThemAll) {
  const Buffer a = upload(counting(8));
  const Buffer b = upload(counting(8));
  const View elsewhere(b.data(), Dtype::I32, {8}, Device::cuda(7));
  EXPECT_THROW(context().run_many(plus(), {{{ints(a), 1}, {ints(a)}}, {{ints(b), 1}, {elsewhere}}}),
               InvalidArgument);
  EXPECT_EQ(download<std::int32_t>(a), counting(8));
}

class ThreadedCalls : public DeviceTest {};
KGEN_ON_EACH_DEVICE(ThreadedCalls);

TEST_P(ThreadedCalls, ShareOneContext) {
  std::vector<Buffer> totals(4);
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = upload(Ints(16 + 4 * i, 0));
  std::vector<std::thread> threads;
  threads.reserve(totals.size());
  for (const Buffer& total : totals) {
    threads.emplace_back([&] {
      for (int step = 0; step < 50; ++step) context().run(plus(), {ints(total), 2}, {ints(total)});
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Buffer& total : totals) EXPECT_THAT(download<std::int32_t>(total), Each(100));
}

}  // namespace
}  // namespace kgen::test
