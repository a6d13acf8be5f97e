#include <atomic>
#include <random>
#include <thread>

#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/threads.hpp"

namespace kgen::test {
namespace {

class Threads : public FakeDriverTest {};

TEST_F(Threads, ShareOneCompile) {
  const Engine engine = fake_engine();
  const Context gpu(engine, Device::cuda(0));
  on_threads(32, [&](int) { run_numbered(gpu, 1); });
  gpu.synchronize();
  EXPECT_EQ(engine.counters().compiled, 1U);
  EXPECT_EQ(machine.ran().size(), 32U);
  EXPECT_EQ(machine.live("module"), 1U);
}

TEST_F(Threads, EvictUnderEachOthersLaunchesAndBatches) {
  const Context gpu(fake_engine({.lru_entries = 4}), Device::cuda(0));
  const Context lender(fake_engine(), Device::cuda(0));
  on_threads(8, [&](int i) {
    const Context lent = lender.with_new_stream();
    const Context mine = i % 3 == 0   ? gpu
                         : i % 3 == 1 ? gpu.with_new_stream()
                                      : gpu.on(lent.native_stream());
    std::mt19937 random(i);
    const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
    for (int round = 0; round < 10; ++round) {
      const Batch batch = mine.record([&](const Context& on) { run_numbered(on, pick(200)); });
      for (int step = 0; step < 10; ++step) {
        const Buffer memory = mine.allocate(1024);
        const View x = memory.view(Dtype::F32, {256});
        mine.run(numbered(pick(step % 2 == 0 ? 200 : 2)), {x}, {x});
        mine.run(batch);
      }
      if (round % 3 == 0) mine.synchronize();
    }
  });
  gpu.purge();
  EXPECT_EQ(machine.ran().size(), 8U * 10 * 10 * 2);
  EXPECT_EQ(machine.live("module"), 4U);
  EXPECT_EQ(gpu.memory_usage().in_use, 0U);
}

TEST_F(Threads, EvictWhileTheCallerBeginsCaptures) {
  const Context gpu(fake_engine({.lru_entries = 2}), Device::cuda(0));
  on_threads(4, [&](int i) {
    const Context mine = gpu.with_new_stream();
    const Current current(mine);
    for (int round = 0; round < 100; ++round) {
      if (i % 2 == 0) {
        run_numbered(mine, round);
      } else {
        CallerGraph graph(mine.native_stream());
        run_numbered(mine, round);
        graph.end();
        graph.replay();
      }
      mine.synchronize();
    }
  });
  EXPECT_EQ(machine.ran().size(), 400U);
}

TEST_F(Threads, AllHearOfAFailedCompile) {
  FakeCompiler failing;
  failing.before = [](const codegen::Program&) { throw CompileError("no such name"); };
  const Engine engine = fake_engine({.cache_dir = folder}, failing);
  const Context gpu(engine, Device::cuda(0));
  std::atomic<int> errors = 0;
  on_threads(8, [&](int) {
    for (int round = 0; round < 3; ++round) {
      try {
        run_numbered(gpu, 1);
      } catch (const CompileError&) {
        ++errors;
      }
    }
  });
  EXPECT_EQ(errors, 24);
  EXPECT_EQ(machine.calls("ModuleLoadData") + machine.calls("LaunchKernelEx"), 0U);

  const Engine later = fake_engine({.cache_dir = folder});
  run_numbered({later, Device::cuda(0)}, 1);
  EXPECT_EQ(later.counters().compiled, 1U);
}

TEST_F(Threads, GoOnWhileAnotherCompiles) {
  PausedCompile pause;
  const Context gpu(fake_engine({}, pause.compiler()), Device::cuda(0));
  run_numbered(gpu, 1);
  std::thread slow([&] { run_numbered(gpu, PausedCompile::kNumber); });
  pause.wait_until_reached();
  for (int i = 0; i < 100; ++i) run_numbered(gpu, 1 + i % 2);
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 101U);
  pause.resume();
  slow.join();
}

TEST_F(Threads, RecoverFromAResetTogether) {
  const Context gpu(fake_engine(), Device::cuda(0));
  machine.reset(gpu.native_context());
  on_threads(8, [&](int) { run_numbered(gpu, 1); });
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 8U);
  EXPECT_EQ(machine.live("stream"), 1U);
}

TEST_F(Threads, ShareAnArena) {
  const Context gpu(fake_engine(), Device::cuda(0));
  Arena arena(gpu.allocate_pinned(8 * 256));
  on_threads(8, [&](int i) {
    for (int round = 0; round < 200; ++round) {
      auto* const part = static_cast<int*>(arena.get(200));
      *part = i;
      std::this_thread::yield();
      EXPECT_EQ(*part, i);
      arena.put(part);
    }
  });
  EXPECT_EQ(arena.used(), 0U);
}

}  // namespace
}  // namespace kgen::test
