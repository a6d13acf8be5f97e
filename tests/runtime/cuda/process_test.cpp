// Each of these runs in a process of its own, which starts with the driver untouched.
#include <sys/resource.h>
#include <sys/wait.h>

#include <clocale>
#include <csignal>
#include <thread>

#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/child.hpp"

namespace kgen::test {
namespace {

/// The status is 0 if nothing has failed. Static objects are destroyed, as after `main`.
[[noreturn]] void exit_with_verdict() {
  std::exit(::testing::Test::HasFailure() ? 1 : 0);
}

void expect_clean_process(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((body(), exit_with_verdict()), ::testing::ExitedWithCode(0), ::testing::Eq(""));
}

void expect_clean_child(const std::function<void()>& body) {
  Child child([&] {
    alarm(30);
    body();
    return ::testing::Test::HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(child.wait(), 0);
}

class Process : public FakeDriverTest {};

TEST_F(Process, CompilingAheadStartsNoDriverSoAChildCanLaunch) {
  expect_clean_process([&] {
    const Engine engine = fake_engine();
    engine
        .compile_ahead({R"({"expr": "y = x + 1", "in": ["x=f32[256]"], "out": ["y=f32[256]"]})"},
                       "sm_90")
        .get();
    EXPECT_EQ(machine.calls(), 0U);
    expect_clean_child([&] {
      run_numbered({engine, Device::cuda(0)}, 1);
      EXPECT_EQ(machine.ran().size(), 1U);
      EXPECT_EQ(engine.counters().compiled, 1U);
    });
  });
}

TEST_F(Process, ADriverThatDoesNotStartIsNoGpuInAChildToo) {
  expect_clean_process([&] {
    machine.fail_next("Init", CUDA_ERROR_NO_DEVICE, 3);
    EXPECT_TRUE(gpus().empty());
    KGEN_EXPECT_THROW(Context(fake_engine(), Device::cuda(0)), Unavailable, "use the host device");
    expect_clean_child([] { EXPECT_TRUE(gpus().empty()); });
  });
}

TEST_F(Process, TheToolkitsStubIsNamedAsSuch) {
  expect_clean_process([&] {
    machine.fail_next("Init", CUDA_ERROR_STUB_LIBRARY);
    KGEN_EXPECT_THROW(Context(fake_engine(), Device::cuda(0)), Unavailable, "toolkit's stub");
    runtime::cuda::substitute_driver([](auto... /*ignored*/) { return CUDA_ERROR_STUB_LIBRARY; });
    KGEN_EXPECT_THROW(Context(fake_engine(), Device::cuda(0)), Unavailable, "LD_LIBRARY_PATH");
  });
}

// The fake aborts at any call from such a child.
TEST_F(Process, AChildForkedAfterALaunchIsRefusedAndTouchesNothing) {
  expect_clean_process([&] {
    PausedCompile pause;
    const Engine engine = fake_engine({}, pause.compiler());
    std::optional<Context> gpu(std::in_place, engine, Device::cuda(0));
    Buffer memory = gpu->allocate(16);
    run_numbered(*gpu, 1);
    std::thread slow([&] { run_numbered(*gpu, PausedCompile::kNumber); });
    pause.wait_until_reached();
    expect_clean_child([&] {
      for (const int number : {1, PausedCompile::kNumber}) {
        KGEN_EXPECT_THROW(run_numbered(*gpu, number), Unavailable, "forked");
      }
      KGEN_EXPECT_THROW(Context(engine, Device::cuda(0)), Unavailable, "forked");
      memory.free();
      gpu.reset();
    });
    pause.resume();
    slow.join();
  });
}

TEST_F(Process, ExitsCleanlyWithWorkQueuedAndTheDriverGone) {
  expect_clean_process([&] {
    static const Context gpu(fake_engine({.lru_entries = 1}), Device::cuda(0));
    static const Buffer memory = gpu.allocate(16);
    static const Event event = gpu.record_event();
    for (int i = 0; i < 1000; ++i) run_numbered(gpu, i / 100);
    machine.shut_down();
  });
}

TEST_F(Process, MakesNoCallOnceTheDriversExitHandlersMayHaveRun) {
  expect_clean_process([&] {
    static std::size_t calls = 0;
    std::atexit([] {
      if (fake::Machine::install().calls() != calls) _exit(1);
    });
    static std::optional<Context> gpu;
    gpu.emplace(fake_engine(), Device::cuda(0));
    run_numbered(*gpu, 1);
    calls = machine.calls();
  });
}

TEST_F(Process, KeepsItsSignalHandlersLocaleAndStackLimit) {
  expect_clean_process([&] {
    struct sigaction own {};
    own.sa_sigaction = [](int, siginfo_t*, void*) {};
    own.sa_flags = SA_SIGINFO;
    for (const int number : {SIGINT, SIGTERM, SIGXFSZ}) sigaction(number, &own, nullptr);
    std::setlocale(LC_ALL, "C.UTF-8");
    const std::string locale = std::setlocale(LC_ALL, nullptr);
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);

    // The real NVRTC compiles, and the fake declines its code.
    const Context gpu(Engine({.cache_dir = "off"}), Device::cuda(0));
    machine.fail_next("ModuleLoadData", CUDA_ERROR_INVALID_IMAGE, 2);
    KGEN_EXPECT_THROW(run_numbered(gpu, 1), Unavailable, "cannot load code that NVRTC");

    for (const int number : {SIGINT, SIGTERM, SIGXFSZ}) {
      struct sigaction now {};
      sigaction(number, nullptr, &now);
      EXPECT_EQ(now.sa_sigaction, own.sa_sigaction);
      EXPECT_NE(now.sa_flags & SA_SIGINFO, 0);
    }
    EXPECT_EQ(std::setlocale(LC_ALL, nullptr), locale);
    rlimit now{};
    getrlimit(RLIMIT_STACK, &now);
    EXPECT_EQ(now.rlim_cur, stack.rlim_cur);
  });
}

}  // namespace
}  // namespace kgen::test
