#include "runtime/cuda/unloader.hpp"

#include <algorithm>
#include <utility>

namespace kgen::runtime::cuda {
namespace {

/// Tails that have ended are looked for when there are more than this.
constexpr std::size_t kManyTails = 64;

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

/// An event. The driver is called only by its users, who hold a binding, and never by the
/// Unloader's destructor, since `finish` or `begin_life` has let go of every fence by then.
class Unloader::Fence {
 public:
  explicit Fence(const Driver& api) : api_(api) {
    api_.check(api_.EventCreate(&event_, CU_EVENT_DISABLE_TIMING), "making an event");
  }
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() {
    if (event_ != nullptr && !driver_off_limits()) api_.EventDestroy(event_);
  }

  void record(CUstream stream) {
    api_.check(api_.EventRecord(event_, stream), "recording an event");
  }
  bool passed() const { return api_.EventQuery(event_) == CUDA_SUCCESS; }
  bool wait() const { return api_.EventSynchronize(event_) == CUDA_SUCCESS; }
  void abandon() noexcept { event_ = nullptr; }

 private:
  const Driver& api_;
  CUevent event_ = nullptr;
};

void Unloader::begin_life(ContextEpoch epoch) {
  const std::lock_guard lock(mutex_);
  for (const auto& tail : tails_) tail.second->abandon();
  for (const Group& group : groups_) {
    for (const auto& fence : group.fences) fence->abandon();
  }
  tails_.clear();
  private_streams_.clear();
  shared_streams_.clear();
  lost_stream_ = lost_shared_work_ = false;
  unfenced_lent_work_ = unfenced_shared_work_ = false;
  {
    const std::lock_guard retirement(retirement_mutex_);
    epoch_ = epoch;
    owned_ = 0;
  }
  take_all();
}

void Unloader::count_loaded() {
  const std::lock_guard lock(retirement_mutex_);
  ++owned_;
}

void Unloader::retire(CUmodule module, ContextEpoch epoch, bool unfenced) noexcept {
  if (driver_off_limits()) return;  // After a fork the lock may be held by a thread that is gone.
  const std::lock_guard lock(retirement_mutex_);
  if (epoch != epoch_) return;
  --owned_;
  try {
    (unfenced ? unfenced_ : retired_).push_back(module);
    if (!unfenced) ++waiting_;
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
  if (!try_mark_tail(stream)) lost_stream_ = true;
}

void Unloader::remove_stream(CUstream stream) {
  const std::lock_guard lock(mutex_);
  const bool was_private = erase_one(private_streams_, stream);
  if (!was_private && !erase_one(shared_streams_, stream)) return;
  if (!api_.capturing(stream) && try_mark_tail(stream)) return;
  lost_stream_ |= was_private;
  lost_shared_work_ |= !was_private && unfenced_shared_work_;
}

bool Unloader::note_launch(CUstream stream, bool lent) noexcept {
  if (is_legacy(stream)) legacy_used_.store(true, std::memory_order_relaxed);
  if (evicting_.load(std::memory_order_relaxed)) [[unlikely]] {
    const RelaxedCapture relaxed(api_);
    const std::lock_guard lock(mutex_);
    if (try_mark_tail(stream)) return true;
  }
  // A shared stream gets its event when it is removed, and the legacy stream in `finish`.
  if (!is_legacy(stream)) {
    (lent ? unfenced_lent_work_ : unfenced_shared_work_).store(true, std::memory_order_relaxed);
  }
  return false;
}

bool Unloader::try_mark_tail(CUstream stream) noexcept {
  try {
    mark_tail(stream);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void Unloader::mark_tail(CUstream stream) {
  if (tails_.size() > kManyTails) prune_tails();
  unsigned long long id = 0;
  api_.check(api_.StreamGetId(stream, &id), "identifying a stream");
  const auto found = tails_.find(id);
  // An event that a group waits for is not moved, or a busy stream would keep it waiting for ever.
  const bool reusable = found != tails_.end() && found->second.use_count() == 1;
  auto fence = reusable ? found->second : std::make_shared<Fence>(api_);
  fence->record(stream);
  tails_[id] = std::move(fence);
}

void Unloader::prune_tails() {
  std::erase_if(tails_, [](const auto& tail) { return tail.second->passed(); });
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
  if (count == 0 || lost_stream_) return;
  Fences fences;
  for (CUstream stream : private_streams_) {
    if (!api_.capturing(stream)) fences.emplace_back(std::make_shared<Fence>(api_))->record(stream);
  }
  prune_tails();
  for (const auto& tail : tails_) fences.push_back(tail.second);

  // A module retired since the count may have been launched after the events.
  retirement.lock();
  groups_.push_back({{retired_.begin(), retired_.begin() + count}, std::move(fences)});
  retired_.erase(retired_.begin(), retired_.begin() + count);
}

void Unloader::sweep() {
  std::vector<CUmodule> idle;
  {
    const std::lock_guard lock(mutex_);
    if (groups_.empty() || any_capturing()) return;
    std::erase_if(groups_, [&](const Group& group) {
      const bool passed = std::all_of(group.fences.begin(), group.fences.end(),
                                      [](const auto& fence) { return fence->passed(); });
      if (passed) idle.insert(idle.end(), group.modules.begin(), group.modules.end());
      return passed;
    });
    waiting_ -= idle.size();
  }
  unload(idle);
}

Unloader::Leftovers Unloader::take_all() {
  const std::vector<Group> groups = std::exchange(groups_, {});
  const std::lock_guard retirement(retirement_mutex_);
  Leftovers left{std::exchange(retired_, {}), owned_ > 0};
  left.modules.insert(left.modules.end(), unfenced_.begin(), unfenced_.end());
  for (const Group& group : groups) {
    left.modules.insert(left.modules.end(), group.modules.begin(), group.modules.end());
  }
  unfenced_.clear();
  waiting_ = 0;
  return left;
}

void Unloader::drain() {
  std::unique_lock lock(mutex_);
  const std::vector<CUmodule> modules = take_all().modules;
  lost_stream_ = lost_shared_work_ = false;
  lock.unlock();
  api_.check(api_.CtxSynchronize(), "waiting for the device");
  unload(modules);
}

bool Unloader::finish() {
  std::unique_lock lock(mutex_);
  const Leftovers left = take_all();
  bool idle = !lost_stream_ && !lost_shared_work_ && !any_capturing();
  if (idle && legacy_used_) idle = try_mark_tail(nullptr);
  const auto tails = std::exchange(tails_, {});
  lock.unlock();

  for (const auto& tail : tails) idle = idle && tail.second->wait();
  if (idle && unfenced_lent_work_) idle = api_.CtxSynchronize() == CUDA_SUCCESS;
  if (idle) unload(left.modules);
  return idle && !left.any_owned;
}

void Unloader::unload(const std::vector<CUmodule>& modules) const {
  for (CUmodule module : modules) api_.ModuleUnload(module);
}

}  // namespace kgen::runtime::cuda
