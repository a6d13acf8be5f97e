#include "runtime/cuda/nvrtc/guard.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <mutex>
#include <string>

#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/os/shared_library.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::runtime {
namespace {

/// NVRTC recurses as deep as an expression nests. Only the pages that it touches cost anything.
constexpr std::size_t kCompileStackBytes = std::size_t{256} << 20;
constexpr std::array kSignalsThatNvrtcTakes{SIGINT, SIGTERM, SIGXFSZ};

/// The process-wide settings that NVRTC changes. The first thread to enter NVRTC saves them, and
/// the last to leave restores them.
class HostSettings {
 public:
  void enter() {
    const std::lock_guard lock(mutex_);
    if (users_++ > 0) return;
    locale_ = std::setlocale(LC_ALL, nullptr);
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      sigaction(kSignalsThatNvrtcTakes[i], nullptr, &actions_[i]);
    }
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    if (--users_ > 0) return;
    if (locale_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, locale_.c_str());
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      struct sigaction now {};
      sigaction(kSignalsThatNvrtcTakes[i], nullptr, &now);
      // NVRTC leaves its own handler, or the old one without its flags. Any other is the host's.
      if (now.sa_handler == actions_[i].sa_handler || is_nvrtcs(now)) {
        sigaction(kSignalsThatNvrtcTakes[i], &actions_[i], nullptr);
      }
    }
  }

  /// For use during a compile. NVRTC's handlers end the process, whatever the host's would do.
  void take_back_signals() {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; users_ > 0 && i < actions_.size(); ++i) {
      struct sigaction now {};
      sigaction(kSignalsThatNvrtcTakes[i], nullptr, &now);
      if (now.sa_handler != actions_[i].sa_handler && is_nvrtcs(now)) {
        sigaction(kSignalsThatNvrtcTakes[i], &actions_[i], nullptr);
      }
    }
  }

 private:
  static bool is_nvrtcs(const struct sigaction& action) {
    return file_holding(reinterpret_cast<void*>(action.sa_handler)).find("nvrtc") !=
           std::string::npos;
  }

  Mutex mutex_;
  int users_ = 0;
  std::string locale_;
  std::array<struct sigaction, kSignalsThatNvrtcTakes.size()> actions_{};
};

HostSettings& host_settings() {
  return process_wide([] { return HostSettings(); });
}

/// Set once NVRTC's own exit handlers may have run.
constinit std::atomic<bool> nvrtc_destroyed{false};

/// Puts an exit handler ahead of those that NVRTC has registered so far.
void guard_exit() {
  std::atexit([] {
    begin_exit();
    nvrtc_destroyed = true;
  });
}

struct GuardedWork {
  const std::function<void()>& work;
  bool for_exiting_thread = is_exiting_thread();
  bool refused = false;
  std::exception_ptr error{};
};

void* run_in_c_locale(void* argument) {
  auto& guarded = *static_cast<GuardedWork*>(argument);
  // Exit waits for this, even if a signal handler calls it on the thread that is waiting for us.
  const ForeignCall call;
  guarded.refused = nvrtc_destroyed || (exit_has_begun() && !guarded.for_exiting_thread);
  if (guarded.refused) return nullptr;

  HostSettings& settings = host_settings();
  settings.enter();
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t previous = uselocale(plain);
  try {
    guarded.work();
  } catch (...) {
    guarded.error = std::current_exception();
  }
  uselocale(previous);
  if (plain != nullptr) freelocale(plain);
  settings.leave();
  guard_exit();
  return nullptr;
}

bool start_with_large_stack(pthread_t& thread, GuardedWork& guarded) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kCompileStackBytes);
  const SignalShield shield;
  const int error = pthread_create(&thread, &attributes, run_in_c_locale, &guarded);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

/// NVRTC registers exit handlers all through its first compile. When a thread other than the main
/// one calls `exit`, only a newer handler can hold them back, so one is added every millisecond.
/// That compile also sets signal handlers, which are undone as often.
void join_guarding_exit(pthread_t thread) {
  constexpr int kMostHandlers = 4096;
  constexpr long kMillisecond = 1'000'000;
  static constinit std::atomic<int> handlers{0};
  while (handlers < kMostHandlers) {
    ++handlers;
    guard_exit();
    host_settings().take_back_signals();
    timespec next{};
    clock_gettime(CLOCK_REALTIME, &next);
    next.tv_sec += (next.tv_nsec + kMillisecond) / (1000 * kMillisecond);
    next.tv_nsec = (next.tv_nsec + kMillisecond) % (1000 * kMillisecond);
    if (pthread_timedjoin_np(thread, nullptr, &next) != ETIMEDOUT) return;
  }
  pthread_join(thread, nullptr);
}

}  // namespace

void run_guarded(const std::function<void()>& work) {
  if (fork_interrupted_foreign_call()) {
    fail<Unavailable>(
        "NVRTC cannot be used: this process was forked while another thread was in a compile that "
        "took over {} s",
        kForkPatience.count());
  }
  GuardedWork guarded{work};
  yield_to_fork();
  {
    const ForeignCall call;  // Lasts until NVRTC's thread-locals have been destroyed too.
    if (pthread_t thread{}; start_with_large_stack(thread, guarded)) {
      join_guarding_exit(thread);
    } else {
      run_in_c_locale(&guarded);
    }
  }
  if (guarded.refused) fail_at_exit("NVRTC");
  if (guarded.error) std::rethrow_exception(guarded.error);
}

}  // namespace kgen::runtime
