#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/driver.hpp"
#include "runtime/device/backend.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime::cuda {

/// Unloads modules that are no longer referenced, in batches, once their launches have ended.
/// Thread-safe.
///
/// Synchronising the context would invalidate any capture in progress, and an event after every
/// launch would be slow. So how launches are tracked depends on the stream:
///
/// - On a *private* stream, whose handle the caller has never had, an event is recorded only when
///   there is something to unload.
/// - A *shared* stream may begin a capture at any moment, and a *borrowed* one may even have been
///   destroyed, so they are touched only during a call on them. From the first eviction on, an
///   event follows each launch there. A module launched there earlier is *untracked*, and stays
///   loaded until `drain` or `finish`. The size of the context's kernel table bounds their number.
class Unloader {
 public:
  explicit Unloader(const Driver& api) noexcept : api_(api) {}

  /// Forgets, with no driver call, all that belonged to an earlier epoch.
  void begin_epoch(ContextEpoch epoch);

  /// Every loaded module is counted, and retired when its last reference is dropped. Retiring makes
  /// no driver call, so the driver's own thread may do it.
  void count_loaded();
  void retire(CUmodule module, ContextEpoch epoch, bool untracked) noexcept;

  void add_private_stream(CUstream stream);
  /// The stream is new to the unloader, or was private until now.
  void share_stream(CUstream stream);
  void remove_stream(CUstream stream);
  void expect_evictions() noexcept { evicting_.store(true, std::memory_order_relaxed); }

  /// Called after a launch on a shared or borrowed stream. False means that the launch is
  /// untracked. It does not throw, because the launch itself has succeeded.
  bool note_launch(CUstream stream, bool borrowed) noexcept;

  /// Makes a driver call while the unloader touches no stream. A batch's capture begins and ends
  /// so, or another thread could record an event into it.
  template <class Call>
  CUresult while_paused(Call call) {
    const std::lock_guard lock(mutex_);
    return call();
  }

  /// The number of retired modules that `fence` and `sweep` can unload.
  std::size_t waiting() const noexcept { return waiting_.load(std::memory_order_relaxed); }

  /// Records events behind all launches of the modules retired so far.
  void fence();
  /// Unloads the modules whose events have completed, unless a stream is capturing.
  void sweep();
  /// Synchronises the context, and unloads every retired module.
  void drain();
  /// Waits and unloads for the last time. False means that code stays loaded, because a graph or a
  /// capture of the caller's still needs it.
  bool finish();

 private:
  class Fence;
  using Fences = std::vector<std::shared_ptr<Fence>>;

  struct PendingUnload {
    std::vector<CUmodule> modules;
    Fences fences;
  };

  struct Remaining {
    std::vector<CUmodule> modules;
    bool any_referenced;
  };

  bool any_capturing() const;
  bool record_last_event(CUstream stream) noexcept;
  void drop_completed_events();
  Remaining take_all();
  void unload(const std::vector<CUmodule>& modules) const;

  const Driver& api_;
  std::atomic<bool> evicting_{false};
  std::atomic<bool> legacy_used_{false};
  std::atomic<bool> untracked_borrowed_work_{false};
  std::atomic<bool> untracked_shared_work_{false};
  std::atomic<std::size_t> waiting_{0};  // Modules in `retired_` and `pending_`.

  Mutex mutex_;
  bool lost_private_work_ = false;  // A private stream was removed with no event behind its work.
  bool lost_shared_work_ = false;   // So was a shared one, with untracked launches on it.
  // A private stream that is capturing was made for a batch, and so has no work of its own.
  std::vector<CUstream> private_streams_;
  std::vector<CUstream> shared_streams_;
  // The last event on each shared, borrowed or removed stream, by the stream's id.
  std::unordered_map<unsigned long long, std::shared_ptr<Fence>> last_events_;
  std::vector<PendingUnload> pending_;

  // The driver's thread takes this lock, so it is never held across a driver call.
  Mutex retirement_mutex_;
  ContextEpoch epoch_ = kNoEpoch;
  std::size_t referenced_ = 0;  // Loaded and not yet retired.
  std::vector<CUmodule> retired_;
  std::vector<CUmodule> untracked_;
};

}  // namespace kgen::runtime::cuda
