#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/driver.hpp"
#include "runtime/device/backend.hpp"

namespace kgen::runtime::cuda {

/// Unloads modules that nobody owns, in batches, once every launch of them has ended. Thread-safe.
///
/// Waiting for the whole context would spoil any capture that is under way, and an event after each
/// launch would slow it. So a *private* stream, which the caller has never seen, gets an event only
/// when there is something to unload. Any other stream may be touched only by a call that queues
/// work on it: a *shared* one may begin a capture at any moment, and a *lent* one may be gone too.
/// Once evictions have begun, each launch on those is followed by an event. A module that ran on
/// one before that is "unfenced", and stays until `drain` or `finish`; there are at most as many of
/// those as the context's table holds.
class Unloader {
 public:
  explicit Unloader(const Driver& api) noexcept : api_(api) {}

  /// Forgets, with no driver call, all that belonged to an earlier epoch.
  void begin_life(ContextEpoch epoch);

  /// A module has been loaded, and will be retired.
  void count_loaded();

  /// Makes no driver call, so the driver's own thread may do it.
  void retire(CUmodule module, ContextEpoch epoch, bool unfenced) noexcept;

  void add_private_stream(CUstream stream);
  /// The stream is new to the unloader, or was private until now.
  void share_stream(CUstream stream);
  void remove_stream(CUstream stream);
  void expect_evictions() noexcept { evicting_.store(true, std::memory_order_relaxed); }

  /// Follows a launch on a shared or lent stream. False means that the code is now unfenced. It
  /// cannot fail, because the caller would take the launch to have failed.
  bool note_launch(CUstream stream, bool lent) noexcept;

  /// While this is held no stream is asked about or fenced. A batch's capture must begin and end
  /// under it: an event recorded into one from another thread would race with it for its graph.
  std::unique_lock<std::mutex> pause() { return std::unique_lock(mutex_); }

  std::size_t waiting() const noexcept { return waiting_.load(std::memory_order_relaxed); }

  /// Puts events behind the work of the modules retired so far.
  void fence();

  /// Unloads the modules whose events are done, unless a stream is capturing.
  void sweep();

  /// Waits for the whole context, and unloads every retired module.
  void drain();

  /// Waits and unloads for the last time. False means that code stays loaded, because a graph or a
  /// capture of the caller's still needs it.
  bool finish();

 private:
  class Fence;
  using Fences = std::vector<std::shared_ptr<Fence>>;

  struct Group {
    std::vector<CUmodule> modules;
    Fences fences;
  };

  struct Leftovers {
    std::vector<CUmodule> modules;
    bool any_owned;
  };

  bool any_capturing() const;
  void mark_tail(CUstream stream);
  bool try_mark_tail(CUstream stream) noexcept;
  void prune_tails();
  Leftovers take_all();
  void unload(const std::vector<CUmodule>& modules) const;

  const Driver& api_;
  std::atomic<bool> evicting_{false};
  std::atomic<bool> legacy_used_{false};
  std::atomic<bool> unfenced_lent_work_{false};
  std::atomic<bool> unfenced_shared_work_{false};
  std::atomic<std::size_t> waiting_{0};  // Modules in `retired_` and `groups_`.

  std::mutex mutex_;
  bool lost_stream_ = false;       // A private stream went with no event behind its work.
  bool lost_shared_work_ = false;  // A shared one did, and unfenced code may be running on it.
  // One of these that captures was made for a batch, and so has never had work.
  std::vector<CUstream> private_streams_;
  std::vector<CUstream> shared_streams_;
  // The last event on each shared, lent or departed stream, by the stream's id.
  std::unordered_map<unsigned long long, std::shared_ptr<Fence>> tails_;
  std::vector<Group> groups_;

  // The driver's thread takes this lock, so it is never held across a driver call.
  std::mutex retirement_mutex_;
  ContextEpoch epoch_ = kNoEpoch;
  std::size_t owned_ = 0;  // Loaded and not yet retired.
  std::vector<CUmodule> retired_;
  std::vector<CUmodule> unfenced_;
};

}  // namespace kgen::runtime::cuda
