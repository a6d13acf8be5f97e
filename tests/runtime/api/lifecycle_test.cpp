// Forking and exiting while other threads are in kgen.
#include "support/lifecycle.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "tests/support/child.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/sanitizers.hpp"

namespace kgen::test {
namespace {

using std::chrono::milliseconds;

/// Threads that repeat `work` until this is destroyed.
class BusyThreads {
 public:
  BusyThreads(int count, const std::function<void()>& work) {
    for (int i = 0; i < count; ++i) {
      threads_.emplace_back([work](const std::stop_token& stop) {
        while (!stop.stop_requested()) work();
      });
    }
  }

 private:
  std::vector<std::jthread> threads_;
};

int status_of_child(const std::function<bool()>& succeeds) {
  return Child([&] {
           alarm(60);
           return succeeds() ? 0 : 1;
         })
      .wait();
}

/// Compiles a kernel that no cache has, with NVRTC.
bool compiles_afresh(const Engine& engine, int statements = 1) {
  static std::atomic<int> count{0};
  std::string expression = fmt::format("float t = {};", count++);
  for (int i = 0; i < statements; ++i) expression += "t = sin(t) + x;";
  const View x(nullptr, Dtype::F32, {4096}, Device::cuda(0));
  const Elementwise operation(expression + "y = t", {"x"}, {"y"});
  return !Inspection(engine, operation, {x}, {x}, {"sm_90"}).ptx().empty();
}

TEST(Fork, NeverSplitsACriticalSection) {
  Mutex outer;
  Mutex inner;
  int first = 0;
  int second = 0;
  const BusyThreads busy(2, [&] {
    {
      const std::lock_guard outer_lock(outer);
      ++first;
      const Mutex made_meanwhile;
      const std::lock_guard inner_lock(inner);
      ++second;
    }
    std::this_thread::yield();
  });
  const auto consistent = [&] {
    const std::lock_guard outer_lock(outer);
    const std::lock_guard inner_lock(inner);
    return first == second;
  };
  for (int i = 0; i < 100; ++i) ASSERT_EQ(status_of_child(consistent), 0);
}

TEST(Fork, GoesAheadWhenALockIsNeverReleased) {
  Mutex mutex;
  SharedCount step;
  std::jthread holder([&] {
    const std::lock_guard lock(mutex);
    step.add();
    step.wait_for(2);
  });
  step.wait_for(1);
  EXPECT_EQ(status_of_child([&] { return std::unique_lock(mutex).owns_lock(); }), 0);
  step.add();
}

TEST(Fork, AChildDoesNotWaitForAnInitialisationInProgress) {
  SharedCount step;
  const auto value = [&](bool stall) {
    return process_wide([&] {
      if (!stall) return 2;
      step.add();
      step.wait_for(2);
      return 1;
    });
  };
  std::jthread initialising([&] { EXPECT_EQ(value(true), 1); });
  step.wait_for(1);
  EXPECT_EQ(status_of_child([&] { return value(false) == 2; }), 0);
  step.add();
}

// The sanitizers' allocators have locks of their own, which a fork does not release.
#ifndef KGEN_SANITIZED

TEST(Fork, AChildCanCallWhateverOthersWereCalling) {
  const Context shared(shared_engine(), Device::host());
  const Elementwise checked("kgen_check(x >= 0); y = x + 1", {"x"}, {"y"});
  const auto call = [&] {
    // A new context loads the kernel again, and the transposition needs fibres.
    bool right = true;
    for (const Context& context : {shared, Context(shared_engine(), Device::host())}) {
      const Ints x = counting(1024);
      const Buffer y = context.allocate(4096);
      context.run(checked, {View(x.data(), Dtype::I32, {32, 32}, {1, 32}, Device::host())},
                  {y.view(Dtype::I32, {32, 32})});
      context.synchronize();
      right &= static_cast<const std::int32_t*>(y.data())[1] == 33;
    }
    return right && shared_engine().counters().denied == 0;
  };
  ASSERT_TRUE(call());
  const BusyThreads busy(2, call);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(status_of_child(call), 0);
}

TEST(Fork, AChildCanCompileThoughOthersWereCompiling) {
  const Engine engine({.cache_dir = "off"});
  const BusyThreads busy(2, [&] { compiles_afresh(engine); });
  for (int i = 0; i < 2; ++i) {
    std::this_thread::sleep_for(milliseconds(20));
    // On an overloaded machine the fork may give up waiting, and the child is then told so.
    EXPECT_EQ(
        status_of_child([&] { return fork_interrupted_foreign_call() || compiles_afresh(engine); }),
        0);
  }
}

/// Starts threads that never stop calling kgen, and catch nothing.
void leave_threads_running() {
  const auto* const engine = new Engine({.cache_dir = "off"});
  std::thread([engine] {
    while (true) compiles_afresh(*engine, 2);
  }).detach();
  std::thread([] {
    while (true) Context(Engine(), Device::host()).allocate(16);
  }).detach();
}

TEST(Exit, MayComeWhileOthersCompile) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const int delay : {0, 10, 40, 120}) {
    const auto exit_soon = [delay] {
      std::this_thread::sleep_for(milliseconds(delay));
      std::exit(0);
    };
    EXPECT_EXIT((leave_threads_running(), exit_soon()), ::testing::ExitedWithCode(0), "^$")
        << delay;
  }
}

#endif

TEST(Exit, AWorkerThatIsJoinedAtExitGetsAnErrorAndNoHang) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto compile_at_exit = [] {
    std::atexit([] {
      const Engine engine({.cache_dir = "off"});
      std::jthread([&] {
        try {
          compiles_afresh(engine);
        } catch (const Unavailable& error) {
          std::fputs(error.what(), stderr);
        }
      }).join();
      if (!compiles_afresh(engine)) _exit(1);  // The exiting thread itself still may.
    });
    std::exit(0);
  };
  EXPECT_EXIT(compile_at_exit(), ::testing::ExitedWithCode(0), "the process is exiting");
}

}  // namespace
}  // namespace kgen::test
