#include "support/lifecycle.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>
#include <thread>
#include <utility>

#include "support/fail.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kPollInterval{100};

/// How long the exit handlers get to run before the program's other threads are woken.
constexpr std::chrono::seconds kExitGrace{2};

// Held from the start of a fork's wait, so that no long ForeignCall begins.
constinit std::mutex fork_gate;
// Guards the list of mutexes and the start of a ForeignCall. Held across the fork itself.
constinit std::mutex registry_mutex;
constinit Mutex* first_mutex = nullptr;

constinit std::atomic<int> foreign_calls{0};
constinit std::atomic<bool> interrupted_by_fork{false};
constinit std::atomic<bool> exit_begun{false};
constinit std::atomic<SteadyClock::time_point> exit_grace_end{SteadyClock::time_point::max()};

constinit thread_local int own_foreign_calls = 0;
constinit thread_local bool exiting_thread = false;
constinit thread_local bool background_thread = false;

bool others_are_in_foreign_calls() {
  return foreign_calls > own_foreign_calls;
}

}  // namespace

class ForkHandlers {
 public:
  /// Mutexes nest in no one order, so this takes all of them or none, and tries again.
  static void prepare() {
    fork_gate.lock();
    const auto deadline = SteadyClock::now() + kForkPatience;
    while (true) {
      registry_mutex.lock();
      const bool last_try = SteadyClock::now() > deadline;
      if (last_try || !others_are_in_foreign_calls()) {
        if (try_lock_all() || last_try) return;
        unlock_all();
      }
      registry_mutex.unlock();
      std::this_thread::sleep_for(kPollInterval);
    }
  }

  static void in_parent() {
    unlock_all();
    registry_mutex.unlock();
    fork_gate.unlock();
  }

  static void in_child() {
    for (Mutex* mutex = first_mutex; mutex != nullptr; mutex = mutex->next_) {
      if (!mutex->held_by_fork_) new (&mutex->mutex_) std::mutex;
    }
    if (others_are_in_foreign_calls()) interrupted_by_fork = true;
    foreign_calls = own_foreign_calls;
    in_parent();
  }

 private:
  static bool try_lock_all() {
    bool all = true;
    for (Mutex* mutex = first_mutex; mutex != nullptr; mutex = mutex->next_) {
      mutex->held_by_fork_ = mutex->mutex_.try_lock();
      all = all && mutex->held_by_fork_;
    }
    return all;
  }

  static void unlock_all() {
    for (Mutex* mutex = first_mutex; mutex != nullptr; mutex = mutex->next_) {
      if (std::exchange(mutex->held_by_fork_, false)) mutex->unlock();
    }
  }
};

namespace {

/// The only thing that kgen does when it is loaded. The thread that exits may never call it.
[[gnu::constructor]] void watch_fork_and_exit() {
  pthread_atfork(ForkHandlers::prepare, ForkHandlers::in_parent, ForkHandlers::in_child);

  // Exit handlers run newest first, and NVRTC registers its own in the middle of a compile. But
  // `exit` destroys the calling thread's thread-locals before it runs any of them.
  struct ExitWatch {
    ~ExitWatch() { begin_exit(); }
  };
  if (syscall(SYS_gettid) == getpid()) {
    thread_local const ExitWatch watch;
  }
}

}  // namespace

Mutex::Mutex() noexcept {
  const std::lock_guard lock(registry_mutex);
  next_ = std::exchange(first_mutex, this);
  if (next_ != nullptr) next_->previous_ = this;
}

Mutex::~Mutex() {
  const std::lock_guard lock(registry_mutex);
  (previous_ != nullptr ? previous_->next_ : first_mutex) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

ForeignCall::ForeignCall() noexcept {
  const std::lock_guard lock(registry_mutex);
  ++own_foreign_calls;
  ++foreign_calls;
}

ForeignCall::~ForeignCall() {
  --foreign_calls;
  --own_foreign_calls;
}

void yield_to_fork() noexcept {
  const std::lock_guard lock(fork_gate);
}

bool fork_interrupted_foreign_call() noexcept {
  return interrupted_by_fork;
}

void begin_exit() noexcept {
  if (std::exchange(exiting_thread, true)) return;
  exit_begun = true;
  while (others_are_in_foreign_calls()) std::this_thread::sleep_for(kPollInterval);
  exit_grace_end = SteadyClock::now() + kExitGrace;
}

bool exit_has_begun() noexcept {
  return exit_begun;
}

bool is_exiting_thread() noexcept {
  return exiting_thread;
}

void fail_at_exit(std::string_view library) {
  if (exit_has_begun() && !exiting_thread && !background_thread) {
    while (SteadyClock::now() < exit_grace_end.load())
      std::this_thread::sleep_for(100 * kPollInterval);
  }
  fail<Unavailable>("{} cannot be used: the process is exiting", library);
}

bool is_background_thread() noexcept {
  return background_thread;
}

std::future<void> run_in_background(std::function<void()> work) {
  const SignalShield shield;
  return std::async(std::launch::async, [run = std::move(work)] {
    background_thread = true;
    run();
  });
}

}  // namespace kgen
