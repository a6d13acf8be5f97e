#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "kgen/memory.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen {
namespace {

constexpr std::size_t kPartAlignment = 256;

}  // namespace

struct Arena::State {
  Buffer storage;
  Mutex mutex;
  std::map<std::size_t, std::size_t>
      gaps;  // The free ranges' sizes, by offset. Neighbours are merged.
  std::unordered_map<const void*, std::size_t> parts;
  std::size_t used = 0;

  std::byte* base() const { return static_cast<std::byte*>(storage.data()); }

  void open_gap(std::size_t offset, std::size_t size) {
    const auto gap = gaps.emplace(offset, size).first;
    join_next(gap);
    if (gap != gaps.begin()) join_next(std::prev(gap));
  }

  void join_next(decltype(gaps)::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps.erase(next);
  }
};

Arena::Arena(Buffer storage) : state_(std::make_unique<State>()) {
  state_->storage = std::move(storage);
  reset();
}

Arena::Arena(Arena&&) noexcept = default;
Arena& Arena::operator=(Arena&&) noexcept = default;
Arena::~Arena() = default;

void* Arena::get(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const std::lock_guard lock(state_->mutex);
  std::size_t widest = 0;
  for (const auto& gap : state_->gaps) {
    const auto [offset, size] = gap;
    widest = std::max(widest, size);
    if (size < bytes) continue;
    // Only the last gap can be shorter than the rounded size.
    const std::size_t taken =
        std::min(size, (bytes + kPartAlignment - 1) / kPartAlignment * kPartAlignment);
    void* const part = state_->base() + offset;
    state_->parts.emplace(part, taken);
    state_->gaps.erase(offset);
    if (taken < size) state_->gaps.emplace(offset + taken, size - taken);
    state_->used += taken;
    return part;
  }
  fail<OutOfMemory>(
      "arena: no room for {} bytes: {} of {} are in use and the widest gap is {}; put parts back, "
      "reset it, or make a larger arena",
      bytes, state_->used, capacity(), widest);
}

void Arena::put(void* part) {
  if (part == nullptr) return;
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->parts.find(part);
  if (found == state_->parts.end()) {
    fail("arena: {} is not a part that is in use; put back each result of get once", part);
  }
  state_->open_gap(static_cast<std::byte*>(part) - state_->base(), found->second);
  state_->used -= found->second;
  state_->parts.erase(found);
}

void Arena::reset() {
  const std::lock_guard lock(state_->mutex);
  state_->parts.clear();
  state_->gaps = {{0, capacity()}};
  state_->used = 0;
}

std::size_t Arena::used() const {
  const std::lock_guard lock(state_->mutex);
  return state_->used;
}

std::size_t Arena::capacity() const {
  return state_->storage.size();
}

Location Arena::location() const {
  return state_->storage.location();
}

}  // namespace kgen
