#include "runtime/cuda/nvrtc/guard.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <string>
#include <thread>

#include "support/fail.hpp"
#include "support/shared_library.hpp"
#include "support/signal_shield.hpp"

namespace kgen::runtime {
namespace {

/// NVRTC recurses as deep as an expression nests. Only the pages that it touches cost anything.
constexpr std::size_t kCompileStackBytes = std::size_t{256} << 20;
constexpr std::array kSignalsThatNvrtcTakes{SIGINT, SIGTERM, SIGXFSZ};

/// The process-wide settings that NVRTC changes.
class HostSettings {
 public:
  void save() {
    locale_ = std::setlocale(LC_ALL, nullptr);
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      sigaction(kSignalsThatNvrtcTakes[i], nullptr, &actions_[i]);
    }
  }

  void restore() const {
    if (locale_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, locale_.c_str());
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      struct sigaction now {};
      sigaction(kSignalsThatNvrtcTakes[i], nullptr, &now);
      // NVRTC leaves its own handler, or the old one without its flags. Any other is the host's.
      if (now.sa_handler == actions_[i].sa_handler ||
          file_holding(reinterpret_cast<void*>(now.sa_handler)).find("nvrtc") !=
              std::string::npos) {
        sigaction(kSignalsThatNvrtcTakes[i], &actions_[i], nullptr);
      }
    }
  }

 private:
  std::string locale_;
  std::array<struct sigaction, kSignalsThatNvrtcTakes.size()> actions_{};
};

/// The threads that are in NVRTC. The first saves the process's settings, and the last restores
/// them.
class NvrtcUsers {
 public:
  /// Never destroyed, since other threads may still run at exit.
  static NvrtcUsers& instance() {
    static auto* const users = new NvrtcUsers;
    return *users;
  }

  void enter() {
    ++users_;
    if (const char* reason = refusal_) {
      --users_;
      fail<Unavailable>("NVRTC cannot be used: {}", reason);
    }
    const std::lock_guard lock(mutex_);
    if (inside_++ == 0) settings_.save();
  }

  void leave() {
    {
      const std::lock_guard lock(mutex_);
      if (--inside_ == 0) settings_.restore();
      // Exit handlers run newest first, and NVRTC registers its own as it opens and first compiles.
      if (uses_++ < kUsesThatInitialise) std::atexit([] { instance().close_for_exit(); });
    }
    --users_;
  }

  void close_for_exit() {
    refusal_ = "the process is exiting";
    while (users_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  static constexpr std::uint64_t kUsesThatInitialise = 4;

  NvrtcUsers() {
    pthread_atfork(nullptr, nullptr, [] {
      if (instance().users_.exchange(0) > 0) {
        instance().refusal_ = "this process was forked while another thread was compiling";
      }
    });
  }

  std::atomic<int> users_{0};  // Unlike `inside_`, it needs no lock, so a forked child can read it.
  std::atomic<const char*> refusal_{nullptr};
  std::mutex mutex_;
  int inside_ = 0;
  std::uint64_t uses_ = 0;
  HostSettings settings_;
};

struct GuardedWork {
  const std::function<void()>& work;
  std::exception_ptr error;
};

void* run_in_c_locale(void* argument) {
  auto& guarded = *static_cast<GuardedWork*>(argument);
  const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t previous = uselocale(plain);
  try {
    guarded.work();
  } catch (...) {
    guarded.error = std::current_exception();
  }
  uselocale(previous);
  if (plain != nullptr) freelocale(plain);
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

}  // namespace

void run_guarded(const std::function<void()>& work) {
  GuardedWork guarded{work, nullptr};
  NvrtcUsers::instance().enter();
  if (pthread_t thread{}; start_with_large_stack(thread, guarded)) {
    pthread_join(thread, nullptr);
  } else {
    run_in_c_locale(&guarded);
  }
  NvrtcUsers::instance().leave();
  if (guarded.error) std::rethrow_exception(guarded.error);
}

void finish_compiles_before_exit() {
  // A first compile registers exit handlers as it goes, and those would run before any of ours. But
  // `exit` destroys the calling thread's thread-locals before it runs any handler.
  struct Sentinel {
    ~Sentinel() { NvrtcUsers::instance().close_for_exit(); }
  };
  if (gettid() == getpid()) {
    thread_local const Sentinel sentinel;
  }
}

}  // namespace kgen::runtime
