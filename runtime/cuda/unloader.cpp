#include "runtime/cuda/unloader.hpp"

#include <algorithm>
#include <utility>

namespace kgen::runtime::cuda {
namespace {

/// Past this many streams' last events, the completed ones are dropped.
constexpr std::size_t kMaxLastEvents = 64;

bool is_legacy(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY;
}

bool erase_one(std::vector<CUstream>& streams, CUstream stream) {
  const auto found = std::ranges::find(streams, stream);
  if (found == streams.end()) return false;
  streams.erase(found);
  return true;
}

}  // namespace

/// An event without timing. It is used and destroyed within a Binding: `finish` or `begin_epoch`
/// drops every fence before the Unloader's destructor runs.
class Unloader::Fence {
 public:
  explicit Fence(const Driver& api) : api_(api) {
    api_.check(api_.EventCreate(&event_, CU_EVENT_DISABLE_TIMING), "making an event");
  }
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() {
    if (event_ != nullptr && !driver_unusable()) api_.EventDestroy(event_);
  }

  void record(CUstream stream) {
    api_.check(api_.EventRecord(event_, stream), "recording an event");
  }
  bool completed() const { return api_.EventQuery(event_) == CUDA_SUCCESS; }
  bool wait() const { return api_.EventSynchronize(event_) == CUDA_SUCCESS; }
  void abandon() noexcept { event_ = nullptr; }

 private:
  const Driver& api_;
  CUevent event_ = nullptr;
};

void Unloader::begin_epoch(ContextEpoch epoch) {
  const std::lock_guard lock(mutex_);
  for (const auto& last : last_events_) last.second->abandon();
  for (const PendingUnload& batch : pending_) {
    for (const auto& fence : batch.fences) fence->abandon();
  }
  last_events_.clear();
  private_streams_.clear();
  shared_streams_.clear();
  lost_private_work_ = lost_shared_work_ = false;
  untracked_borrowed_work_ = untracked_shared_work_ = false;
  {
    const std::lock_guard retirement(retirement_mutex_);
    epoch_ = epoch;
    referenced_ = 0;
  }
  take_all();
}

void Unloader::count_loaded() {
  const std::lock_guard lock(retirement_mutex_);
  ++referenced_;
}

void Unloader::retire(CUmodule module, ContextEpoch epoch, bool untracked) noexcept {
  const std::lock_guard lock(retirement_mutex_);
  if (epoch != epoch_) return;
  --referenced_;
  try {
    (untracked ? untracked_ : retired_).push_back(module);
    if (!untracked) ++waiting_;
  } catch (const std::bad_alloc&) {
    // It stays loaded.
  }
}

void Unloader::add_private_stream(CUstream stream) {
  const std::lock_guard lock(mutex_);
  private_streams_.push_back(stream);
}

void Unloader::share_stream(CUstream stream) {
  const std::lock_guard lock(mutex_);
  shared_streams_.push_back(stream);
  if (!erase_one(private_streams_, stream) || api_.capturing(stream)) return;
  if (!record_last_event(stream)) lost_private_work_ = true;
}

void Unloader::remove_stream(CUstream stream) {
  const std::lock_guard lock(mutex_);
  const bool was_private = erase_one(private_streams_, stream);
  if (!was_private && !erase_one(shared_streams_, stream)) return;
  if (!api_.capturing(stream) && record_last_event(stream)) return;
  lost_private_work_ |= was_private;
  lost_shared_work_ |= !was_private && untracked_shared_work_;
}

bool Unloader::note_launch(CUstream stream, bool borrowed) noexcept {
  if (is_legacy(stream)) legacy_used_.store(true, std::memory_order_relaxed);
  if (evicting_.load(std::memory_order_relaxed)) [[unlikely]] {
    const RelaxedCapture relaxed(api_);
    const std::lock_guard lock(mutex_);
    if (record_last_event(stream)) return true;
  }
  // A shared stream gets its event when it is removed, and the legacy stream in `finish`.
  if (!is_legacy(stream)) {
    (borrowed ? untracked_borrowed_work_ : untracked_shared_work_)
        .store(true, std::memory_order_relaxed);
  }
  return false;
}

bool Unloader::record_last_event(CUstream stream) noexcept try {
  if (last_events_.size() > kMaxLastEvents) drop_completed_events();
  unsigned long long id = 0;
  api_.check(api_.StreamGetId(stream, &id), "identifying a stream");
  const auto found = last_events_.find(id);
  // An event that an unload waits for is not recorded again, or a busy stream would starve it.
  const bool reusable = found != last_events_.end() && found->second.use_count() == 1;
  auto fence = reusable ? found->second : std::make_shared<Fence>(api_);
  fence->record(stream);
  last_events_[id] = std::move(fence);
  return true;
} catch (const std::exception&) {
  return false;
}

void Unloader::drop_completed_events() {
  std::erase_if(last_events_, [](const auto& last) { return last.second->completed(); });
}

bool Unloader::any_capturing() const {
  const auto capturing = [&](CUstream stream) { return api_.capturing(stream); };
  return std::ranges::any_of(private_streams_, capturing) ||
         std::ranges::any_of(shared_streams_, capturing) || (legacy_used_ && capturing(nullptr));
}

void Unloader::fence() {
  const std::lock_guard lock(mutex_);
  std::unique_lock retirement(retirement_mutex_);
  const auto count = static_cast<std::ptrdiff_t>(retired_.size());
  retirement.unlock();
  if (count == 0 || lost_private_work_) return;
  Fences fences;
  for (CUstream stream : private_streams_) {
    if (!api_.capturing(stream)) fences.emplace_back(std::make_shared<Fence>(api_))->record(stream);
  }
  drop_completed_events();
  for (const auto& last : last_events_) fences.push_back(last.second);

  // Only the first `count`: a module retired since may have been launched after the events.
  retirement.lock();
  pending_.push_back({{retired_.begin(), retired_.begin() + count}, std::move(fences)});
  retired_.erase(retired_.begin(), retired_.begin() + count);
}

void Unloader::sweep() {
  std::vector<CUmodule> idle;
  {
    const std::lock_guard lock(mutex_);
    if (pending_.empty() || any_capturing()) return;
    std::erase_if(pending_, [&](const PendingUnload& batch) {
      const bool completed =
          std::ranges::all_of(batch.fences, [](const auto& fence) { return fence->completed(); });
      if (completed) idle.insert(idle.end(), batch.modules.begin(), batch.modules.end());
      return completed;
    });
    waiting_ -= idle.size();
  }
  unload(idle);
}

Unloader::Remaining Unloader::take_all() {
  const std::vector<PendingUnload> pending = std::exchange(pending_, {});
  const std::lock_guard retirement(retirement_mutex_);
  Remaining left{std::exchange(retired_, {}), referenced_ > 0};
  left.modules.insert(left.modules.end(), untracked_.begin(), untracked_.end());
  for (const PendingUnload& batch : pending) {
    left.modules.insert(left.modules.end(), batch.modules.begin(), batch.modules.end());
  }
  untracked_.clear();
  waiting_ = 0;
  return left;
}

void Unloader::drain() {
  std::unique_lock lock(mutex_);
  const std::vector<CUmodule> modules = take_all().modules;
  lost_private_work_ = lost_shared_work_ = false;
  lock.unlock();
  api_.check(api_.CtxSynchronize(), "waiting for the device");
  unload(modules);
}

bool Unloader::finish() {
  std::unique_lock lock(mutex_);
  const Remaining left = take_all();
  bool idle = !lost_private_work_ && !lost_shared_work_ && !any_capturing();
  if (idle && legacy_used_) idle = record_last_event(nullptr);
  const auto last_events = std::exchange(last_events_, {});
  lock.unlock();

  for (const auto& last : last_events) idle = idle && last.second->wait();
  if (idle && untracked_borrowed_work_) idle = api_.CtxSynchronize() == CUDA_SUCCESS;
  if (idle) unload(left.modules);
  return idle && !left.any_referenced;
}

void Unloader::unload(const std::vector<CUmodule>& modules) const {
  for (CUmodule module : modules) api_.ModuleUnload(module);
}

}  // namespace kgen::runtime::cuda
