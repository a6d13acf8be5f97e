#include <atomic>

#include "tests/runtime/api/common.hpp"

namespace kgen::test {
namespace {

class Order : public DeviceTest {};
KGEN_ON_EACH_DEVICE(Order);

TEST_P(Order, PropertiesDescribeTheDevice) {
  const DeviceProperties& properties = context().properties();
  EXPECT_EQ(properties.device, device());
  EXPECT_FALSE(properties.name.empty());
  EXPECT_GT(properties.memory_bytes, 0U);
  EXPECT_EQ(properties.architecture != 0, device().is_cuda());
  EXPECT_EQ(properties.l2_bytes != 0, device().is_cuda());
  EXPECT_EQ(properties.max_threads_per_block, 1024);
  EXPECT_EQ(context().native_context() != nullptr, device().is_cuda());
}

TEST(Devices, AMissingOneIsUnavailable) {
  EXPECT_THROW(Context(shared_engine(), Device::cuda(99)), Unavailable);
  EXPECT_THROW(Context(shared_engine(), Device::cuda(-1)), Unavailable);
}

TEST_P(Order, AStreamWaitsForAnothersEvent) {
  const Context other = context().with_new_stream();
  const Buffer x = upload(Ints(1 << 16, 0));
  for (int step = 0; step < 4; ++step) {
    const Context& turn = step % 2 == 0 ? other : context();
    for (int i = 0; i < 5; ++i) turn.run(plus(), {ints(x), 1}, {ints(x)});
    (step % 2 == 0 ? context() : other).wait(turn.record_event());
  }
  EXPECT_EQ(download<std::int32_t>(x), Ints(1 << 16, 20));
}

TEST_P(Order, EventsEndAndAreTimed) {
  const Buffer x = upload(counting(4096));
  const Event start = context().record_event();
  context().run(plus(), {ints(x), 1}, {ints(x)});
  const Event stop = context().record_event();
  EXPECT_GT(stop.since(start).count(), 0);
  EXPECT_TRUE(start.done());
  EXPECT_TRUE(stop.done());
}

TEST_P(Order, ACallbackSeesEarlierWorkAndMayOwnHandles) {
  auto result = std::make_shared<Buffer>(context().allocate_pinned(64));
  const std::weak_ptr<Buffer> watch = result;
  context().fill(ints(*result), 5);
  std::atomic<std::int32_t> seen = 0;
  context().when_done([] { throw std::runtime_error("dropped"); });
  context().when_done(
      [&seen, owned = std::move(result)] { seen = *static_cast<std::int32_t*>(owned->data()); });
  context().synchronize();
  EXPECT_EQ(seen, 5);
  EXPECT_TRUE(watch.expired());
}

TEST_P(Order, ABatchRunsOnlyWhenReplayed) {
  const Buffer x = upload(Ints(64, -1));
  const Buffer y = upload(Ints(64, 0));
  const Prepared prepared = context().prepare(plus(), {ints(y), 0}, {ints(y)});
  const Batch batch = context().record([&](const Context& recorder) {
    recorder.run(plus(), {ints(y), 1}, {ints(y)});
    recorder.run(prepared, {y.data(), 10}, {y.data()});
    recorder.copy_bytes_async(x.data(), y.data(), y.size());
    recorder.memset32(x.data(), 7, 1);
  });
  EXPECT_EQ(download<std::int32_t>(y), Ints(64, 0));

  context().run(batch);
  context().run(context().record([&](const Context& recorder) {
    recorder.run(batch);
    recorder.run(batch);
  }));
  Ints expected(64, 33);
  expected[0] = 7;
  EXPECT_EQ(download<std::int32_t>(x), expected);
}

TEST_P(Order, ABatchRefusesWhatCannotBeReplayed) {
  const Buffer x = upload(counting(64));
  const Batch batch = context().record([&](const Context& recorder) {
    KGEN_EXPECT_THROW(recorder.copy(ints(x, 60, 4), ints(x, 60)), InvalidArgument, "overlaps");
    KGEN_EXPECT_THROW(recorder.synchronize(), InvalidArgument, "captured");
    EXPECT_THROW(recorder.allocate(4), InvalidArgument);
    EXPECT_THROW(recorder.when_done([] {}), InvalidArgument);
    recorder.run(plus(), {ints(x), 1}, {ints(x)});
  });
  context().run(batch);
  EXPECT_EQ(download<std::int32_t>(x), counting(64, 1));
  KGEN_EXPECT_THROW(Context(shared_engine(), device()).run(batch), InvalidArgument,
                    "another context");
}

TEST_P(Order, ARecordingThatThrowsRunsNothing) {
  const Buffer x = upload(counting(64));
  const auto calls = [&](const Context& recorder) {
    recorder.run(plus(), {ints(x), 1}, {ints(x)});
    throw std::logic_error("the caller's");
  };
  EXPECT_THROW(context().record(calls), std::logic_error);
  EXPECT_EQ(download<std::int32_t>(x), counting(64));
}

}  // namespace
}  // namespace kgen::test
