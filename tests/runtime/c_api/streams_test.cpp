// Batches, multi-tensor calls and events.
#include <functional>

#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {
namespace {

class CQueue : public CDevice {
 protected:
  using Calls = std::function<kgen_error*(const kgen_context*)>;

  kgen_error* record(Calls calls, kgen_batch** batch) const {
    const auto call = [](void* data, const kgen_context* recorder) {
      return (*static_cast<Calls*>(data))(recorder);
    };
    return kgen_batch_record(context.get(), call, &calls, batch);
  }

  kgen_error* double_on(const kgen_context* where, const kgen_operand& values) const {
    const std::vector<kgen_operand> inputs{f32(2), values};
    return kgen_run(where, scale.get(), inputs.data(), inputs.size(), &values, 1);
  }
};

INSTANTIATE_TEST_SUITE_P(Devices, CQueue, ::testing::Values(KGEN_HOST, 0));

TEST_P(CQueue, ABatchRunsOnlyWhenItIsReplayed) {
  const kgen_operand values = upload({1, 2});
  kgen_batch* batch = nullptr;
  ASSERT_TRUE(ok(record([&](const kgen_context* on) { return double_on(on, values); }, &batch)));
  EXPECT_THAT(download(values), ::testing::ElementsAre(1, 2));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(ok(kgen_run_batch(context.get(), batch)));
  kgen_batch_free(batch);
  EXPECT_THAT(download(values), ::testing::ElementsAre(8, 16));
}

TEST_P(CQueue, TheCallbacksErrorAbandonsTheBatch) {
  const kgen_operand values = upload({1, 2});
  kgen_batch* batch = nullptr;
  const auto calls = [&](const kgen_context* on) {
    EXPECT_TRUE(ok(double_on(on, values)));
    return kgen_run(on, nullptr, nullptr, 0, nullptr, 0);
  };
  EXPECT_TRUE(refused(record(calls, &batch), "`operation` is null"));
  EXPECT_EQ(batch, nullptr);
  EXPECT_TRUE(refused(kgen_batch_record(context.get(), nullptr, nullptr, &batch), "`calls`"));
  EXPECT_TRUE(ok(double_on(context.get(), values)));
  EXPECT_THAT(download(values), ::testing::ElementsAre(2, 4));
}

TEST_P(CQueue, RunsManySetsOrNone) {
  std::vector<kgen_operand> outputs{upload({1}), upload({1, 2, 3}), upload({4, 5})};
  const std::vector<kgen_operand> inputs{f32(2),     outputs[0], f32(2),
                                         outputs[1], f32(3),     outputs[2]};
  const auto run_many = [&](std::size_t sets) {
    return kgen_run_many(context.get(), scale.get(), inputs.data(), 2, outputs.data(), 1, sets);
  };
  EXPECT_TRUE(ok(run_many(0)));
  EXPECT_TRUE(ok(run_many(3)));
  outputs[2].dtype = 99;
  EXPECT_TRUE(refused(run_many(3), "set 2: `outputs[0]`"));
  EXPECT_THAT(download(outputs[0]), ::testing::ElementsAre(2));
  EXPECT_THAT(download(outputs[1]), ::testing::ElementsAre(2, 4, 6));
  EXPECT_THAT(download(outputs[2]), ::testing::ElementsAre(12, 15));
}

TEST_P(CQueue, EventsOrderAndTimeStreams) {
  const kgen_operand values = upload({1});
  const auto other = make(kgen_context_free, kgen_context_with_new_stream, context.get());
  const auto start = make(kgen_event_free, kgen_event_record, other.get());
  EXPECT_TRUE(ok(double_on(other.get(), values)));
  const auto end = make(kgen_event_free, kgen_event_record, other.get());
  EXPECT_TRUE(ok(kgen_context_wait_event(context.get(), end.get())));
  EXPECT_THAT(download(values), ::testing::ElementsAre(2));

  std::int32_t done = 0;
  double seconds = -1;
  EXPECT_TRUE(ok(kgen_event_wait(end.get())));
  EXPECT_TRUE(ok(kgen_event_done(end.get(), &done)));
  EXPECT_TRUE(ok(kgen_event_since(end.get(), start.get(), &seconds)));
  EXPECT_EQ(done, 1);
  EXPECT_GE(seconds, 0);
  EXPECT_EQ(kgen_event_native(end.get()) == nullptr, device == KGEN_HOST);
  EXPECT_TRUE(refused(kgen_event_since(end.get(), nullptr, &seconds), "`earlier` is null"));
}

}  // namespace
}  // namespace kgen::test
