#include <thread>

#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/sanitizers.hpp"

namespace kgen::test {
namespace {

class Eviction : public FakeDriverTest {};

TEST_F(Eviction, TheFakeNoticesAnEarlyUnload) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const Current current(gpu);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  must(cu().ModuleLoadData(&module, "cubin 90\nf"));
  must(cu().ModuleGetFunction(&function, module, "f"));
  must(cu().LaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  must(cu().ModuleUnload(module));
  machine.finish_all_work();
  EXPECT_THAT(machine.violations(), ::testing::ElementsAre(::testing::HasSubstr("unloaded")));
  machine.restart();
}

TEST_F(Eviction, WaitsForQueuedWorkOnEveryKindOfStream) {
  const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
  const Current current(gpu);
  const Context second = gpu.with_new_stream();
  int number = 0;
  const auto queue_some = [&](const Context& on) {
    for (int i = 0; i < 250; ++i) run_numbered(on, number + i / 50);
    number += 5;
  };
  queue_some(gpu.on(CallerStream().get()));
  queue_some(gpu.on(CallerStream().get()));
  queue_some(gpu.on(nullptr));
  queue_some(gpu.with_new_stream());
  queue_some(second);
  gpu.synchronize();
  EXPECT_EQ(machine.calls("ModuleUnload"), 0U);

  machine.finish_all_work();
  gpu.synchronize();
  // The first kernel ran on a lent stream before evictions began, so only a purge can drop it.
  EXPECT_EQ(machine.live("module"), 2U);
  gpu.purge();
  EXPECT_EQ(machine.live("module"), 1U);
  queue_some(second);
}

// Another thread could begin a capture on any of these just before the event, whatever kgen had
// been told a moment earlier.
TEST_F(Eviction, PutsNoEventOnAStreamThatTheCallerMayCapture) {
  const Context owner(fake_engine(), Device::cuda(0));
  const Current current(owner);
  const Context adopter(fake_engine({.lru_entries = 1}), Device::cuda(0),
                        {.native_stream = owner.native_stream()});
  const Context shown = adopter.with_new_stream();
  const Context hidden = adopter.with_new_stream();
  const std::vector<void*> streams{owner.native_stream(), shown.native_stream(), nullptr};
  for (const Context& on : {adopter, shown, adopter.on(nullptr)}) run_numbered(on, 0);
  const auto events = [&] {
    std::size_t count = 0;
    for (void* const stream : streams) count += machine.events_on(stream);
    return count;
  };

  const std::size_t before = events();
  for (int number = 1; number <= 50; ++number) run_numbered(hidden, number);
  machine.finish_all_work();
  hidden.synchronize();
  EXPECT_EQ(events(), before);
  EXPECT_EQ(machine.live("module"), 2U);
}

TEST_F(Eviction, WaitsForWorkQueuedBeforeAndAfterAStreamWasShown) {
  const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
  const Context other = gpu.with_new_stream();
  const auto evict = [&] {
    run_numbered(other, 0);
    other.synchronize();
  };
  run_numbered(gpu, 1);
  EXPECT_NE(gpu.native_stream(), nullptr);
  evict();
  EXPECT_EQ(machine.live("module"), 2U);
  gpu.synchronize();
  evict();
  EXPECT_EQ(machine.live("module"), 1U);

  run_numbered(gpu, 2);
  evict();
  const std::size_t while_queued = machine.live("module");
  gpu.synchronize();
  EXPECT_GE(while_queued, 2U);
  EXPECT_EQ(machine.live("module"), 1U);
}

TEST_F(Eviction, KeepsLoadedCodeBoundedOnAnAdoptedStream) {
  const Context owner(fake_engine(), Device::cuda(0));
  const Context gpu(fake_engine({.lru_entries = 32}), Device::cuda(0),
                    {.native_stream = owner.native_stream()});
  for (int number = 0; number < 500; ++number) {
    run_numbered(gpu, number);
    machine.finish_all_work();
    ASSERT_LE(machine.live("module"), 2 * 32U + 10);
  }
}

TEST_F(Eviction, GoesOnAfterAStreamWasDroppedDuringACapture) {
  const Context owner(fake_engine(), Device::cuda(0));
  const Current current(owner);
  std::optional<Context> adopter(std::in_place, fake_engine({.lru_entries = 4}), Device::cuda(0),
                                 ContextOptions{.native_stream = owner.native_stream()});
  const Context other = adopter->with_new_stream();
  CallerGraph graph(owner.native_stream());
  adopter.reset();
  graph.end();

  for (int number = 0; number < 50; ++number) run_numbered(other, number);
  other.synchronize();
  EXPECT_EQ(machine.live("module"), 4U);
}

TEST_F(Eviction, TheLastOfAContextWaitsOnlyForItsAdoptedStream) {
  const Context owner(fake_engine(), Device::cuda(0));
  run_numbered({fake_engine(), Device::cuda(0), {.native_stream = owner.native_stream()}}, 1);
  EXPECT_EQ(machine.ran().size(), 1U);
  EXPECT_EQ(machine.live("module"), 0U);
  EXPECT_EQ(machine.calls("CtxSynchronize"), 0U);
}

TEST_F(Eviction, TheLastOfAContextWaitsForALentStream) {
  const Context owner(fake_engine(), Device::cuda(0));
  run_numbered(Context(fake_engine(), Device::cuda(0)).on(owner.native_stream()), 1);
  EXPECT_EQ(machine.ran().size(), 1U);
  EXPECT_EQ(machine.live("module"), 0U);
}

TEST_F(Eviction, KeepsLoadedCodeBounded) {
  const Context gpu(fake_engine({.lru_entries = 32}), Device::cuda(0));
  for (int number = 0; number < stress_rounds(5000); ++number) {
    run_numbered(gpu, number);
    machine.finish_all_work();
    ASSERT_LE(machine.calls("ModuleLoadData") - machine.calls("ModuleUnload"), 32U + 10);
  }
  gpu.synchronize();
  EXPECT_EQ(machine.live("module"), 32U);
}

TEST_F(Eviction, SparesWhatIsUsedAndWhatIsPrepared) {
  const Context gpu(fake_engine({.lru_entries = 2}), Device::cuda(0));
  const Prepared prepared = gpu.prepare(numbered(-1), {somewhere(gpu)}, {somewhere(gpu)});
  for (int number = 1; number <= 20; ++number) {
    run_numbered(gpu, 0);
    run_numbered(gpu, number);
    gpu.synchronize();
  }
  void* const address = const_cast<void*>(somewhere(gpu).data());
  gpu.run(prepared, {address}, {address});
  EXPECT_EQ(machine.calls("ModuleLoadData"), 22U);
}

TEST_F(Eviction, SparesWhatAGraphUsesUntilItGoes) {
  const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
  const Context other = gpu.with_new_stream();
  const Current current(gpu);
  {
    std::optional<Batch> batch = gpu.record([](const Context& on) { run_numbered(on, 100); });
    CallerGraph graph(gpu.native_stream());
    run_numbered(gpu, 101);
    gpu.run(*batch);
    for (int number = 0; number < 20; ++number) run_numbered(other, number);
    other.synchronize();
    EXPECT_EQ(machine.calls("ModuleUnload"), 0U);
    graph.end();

    for (int number = 0; number < 50; ++number) run_numbered(gpu, number);
    gpu.run(*batch);
    batch.reset();
    gpu.purge();
    EXPECT_EQ(machine.live("module"), 3U);
    for (int i = 0; i < 100; ++i) graph.replay();
  }
  machine.finish_all_work();
  gpu.synchronize();
  EXPECT_EQ(machine.live("module"), 1U);
  EXPECT_EQ(machine.ran().size(), 20U + 50 + 1 + 200);
}

TEST_F(Eviction, SparesWhatAGraphTookOnTheSecondTry) {
  for (const char* const call : {"UserObjectCreate", "GraphRetainUserObject"}) {
    const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
    const Current current(gpu);
    CallerGraph graph(gpu.native_stream());
    machine.fail_next(call, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THROW(run_numbered(gpu, 1), OutOfMemory);
    run_numbered(gpu, 1);
    graph.end();
    run_numbered(gpu, 2);
    gpu.purge();
    EXPECT_EQ(machine.live("module"), 2U);
    graph.replay();
    gpu.synchronize();
  }
}

TEST_F(Eviction, WaitsForALaunchThatNoEventCouldFollow) {
  const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
  const Current current(gpu);
  const CallerStream stream;
  for (const int number : {1, 2}) run_numbered(gpu, number);
  machine.fail_next("EventCreate", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_NO_THROW(run_numbered(gpu.on(stream.get()), 2));
  run_numbered(gpu, 3);
  gpu.synchronize();
  EXPECT_EQ(machine.live("module"), 2U);
  gpu.purge();
  EXPECT_EQ(machine.ran().size(), 4U);
}

TEST_F(Eviction, AStreamIsDestroyedEvenIfNoEventCanFollowIt) {
  const Context gpu(fake_engine(), Device::cuda(0));
  run_numbered(gpu, 1);
  machine.fail_next("EventCreate", CUDA_ERROR_OUT_OF_MEMORY);
  run_numbered(gpu.with_new_stream(), 1);
  EXPECT_EQ(machine.live("stream"), 1U);
  gpu.purge();
}

TEST_F(Eviction, ACallersGraphOutlivesTheContextThatItCaptured) {
  void* const callers = machine.create_context(0);
  {
    const Current current(callers);
    const CallerStream stream;
    CallerGraph graph(stream.get());
    run_numbered({fake_engine(), Device::cuda(0), {callers, stream.get()}}, 1);
    graph.end();
    graph.replay();
  }
  machine.reset(callers);
  EXPECT_EQ(machine.ran().size(), 1U);
}

class Capture : public FakeDriverTest {};

TEST_F(Capture, TakesHitsAndMissesOfEveryTier) {
  run_numbered({fake_engine({.cache_dir = folder}), Device::cuda(0)}, 2);
  const Engine engine = fake_engine({.cache_dir = folder});
  const Context gpu(engine, Device::cuda(0));
  const Current current(gpu);
  run_numbered(gpu, 1);
  gpu.synchronize();
  machine.restart();

  CallerGraph graph(gpu.native_stream());
  for (const int number : {1, 2, 3}) run_numbered(gpu, number);
  std::thread([&] { run_numbered(gpu, 4); }).join();
  gpu.run({"kgen_check(x > 0); y = x", {"x"}, {"y"}}, {somewhere(gpu)}, {somewhere(gpu)});
  gpu.run_many(numbered(1), {{{somewhere(gpu)}, {somewhere(gpu)}}});
  gpu.launch(gpu.compile(".entry f() {}"), "f", 1, {});
  graph.end();
  EXPECT_EQ(engine.counters().disk_hits, 1U);

  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 0U);
  graph.replay();
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 7U);
}

TEST_F(Capture, OfAnotherStreamForbidsNothing) {
  const Context owner(fake_engine(), Device::cuda(0));
  const Current current(owner);
  CallerGraph graph(owner.native_stream());
  {
    const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
    const Buffer memory = gpu.allocate(1024);
    const Buffer pinned = gpu.allocate_pinned(1024);
    gpu.copy(memory.view(Dtype::F32, {200}, {1}, 4), memory.view(Dtype::F32, {200}));
    gpu.copy_bytes(pinned.data(), memory.data(), 1024);
    gpu.run(gpu.record([](const Context& on) { run_numbered(on, 1); }));
    gpu.record_event().wait();
    gpu.synchronize();
    EXPECT_TRUE(gpu.would_fit(1));
  }
  graph.end();
}

TEST_F(Capture, RefusesWhatWouldSpoilItAndPutsOffFrees) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const Current current(gpu);
  Buffer memory = gpu.allocate(1024);
  Buffer pinned = gpu.allocate_pinned(1024);
  std::vector<float> host(256);
  const View on_host(host.data(), Dtype::F32, {256}, Device::host());

  CallerGraph graph(gpu.native_stream());
  EXPECT_THROW(gpu.synchronize(), InvalidArgument);
  EXPECT_THROW(gpu.purge(), InvalidArgument);
  EXPECT_THROW(gpu.allocate(1), InvalidArgument);
  EXPECT_THROW(gpu.record_event().wait(), InvalidArgument);
  EXPECT_THROW(memory.download(host.data(), 1024), InvalidArgument);
  EXPECT_THROW(gpu.copy(on_host, memory.view(Dtype::F32, {256})), InvalidArgument);
  KGEN_EXPECT_THROW(gpu.copy(memory.view(Dtype::F32, {9}, {1}, 4), memory.view(Dtype::F32, {9})),
                    InvalidArgument, "an input overlaps an output");
  memory.free();
  pinned.free();
  graph.end();

  gpu.synchronize();
  EXPECT_EQ(machine.live("device memory") + machine.live("pinned memory"), 0U);
}

}  // namespace
}  // namespace kgen::test
