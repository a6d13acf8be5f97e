// Lets the process fork or exit while other threads are in kgen.
//
// A fork first waits until no other thread holds a Mutex or is in a ForeignCall, so the child gets
// consistent data and no held lock. Exit first waits for every ForeignCall, and the library has no
// static object with a destructor. For that to hold, its only lock is Mutex, and its only lazy
// static is `process_wide`.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string_view>

namespace kgen {

/// How long a fork waits for another thread, which may be stuck in a log sink, say.
inline constexpr std::chrono::seconds kForkPatience{2};

/// A std::mutex that a forked child always finds unlocked. Locking it costs nothing extra: the fork
/// takes every one of them, from a list. Do not hold one while waiting for long.
class Mutex {
 public:
  Mutex() noexcept;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  ~Mutex();

  void lock() { mutex_.lock(); }
  void unlock() noexcept { mutex_.unlock(); }

 private:
  friend class ForkHandlers;

  std::mutex mutex_;
  Mutex* previous_ = nullptr;
  Mutex* next_ = nullptr;
  bool held_by_fork_ = false;
};

/// The object that `make` returns, made on first use and never destroyed. Unlike a local static it
/// takes no lock: threads that race each make one, and all use the first that was finished. Each
/// lambda has its own.
template <class Make>
auto& process_wide(Make make) {
  using T = decltype(make());
  static constinit std::atomic<T*> object{nullptr};
  T* first = object.load(std::memory_order_acquire);
  if (first != nullptr) [[likely]] {
    return *first;
  }
  // NOLINTNEXTLINE(modernize-make-unique): that would need T to be movable.
  std::unique_ptr<T> made(new T(make()));
  return object.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
}

/// Marks a scope in which this thread runs another library, such as NVRTC or the dynamic loader,
/// whose own locks and globals would not survive a fork or an exit. Any number may run at once.
class ForeignCall {
 public:
  ForeignCall() noexcept;
  ForeignCall(const ForeignCall&) = delete;
  ForeignCall& operator=(const ForeignCall&) = delete;
  ~ForeignCall();
};

/// Comes before a long ForeignCall, so that a run of them cannot starve a fork.
void yield_to_fork() noexcept;

/// Whether this is a child whose fork gave up waiting for a ForeignCall.
bool fork_interrupted_foreign_call() noexcept;

/// For an exit handler: notes that this thread is running `exit`, and waits for the ForeignCalls in
/// progress. The main thread does this by itself, before any exit handler runs.
void begin_exit() noexcept;

bool exit_has_begun() noexcept;
bool is_exiting_thread() noexcept;

/// Throws Unavailable, saying that `library` cannot be used. On one of the program's other threads
/// it first sleeps, so that the process usually ends before an exception can abort it, and yet an
/// exit handler that joins the thread does not hang.
[[noreturn]] void fail_at_exit(std::string_view library);

/// Runs `work` on a new thread, which takes no signals and does not linger at exit.
std::future<void> run_in_background(std::function<void()> work);
bool is_background_thread() noexcept;

}  // namespace kgen
