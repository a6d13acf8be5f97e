#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace kgen::runtime {

/// What a KernelTable knows of an entry, guarded by the table's lock.
struct TableSlot {
  std::uint64_t last_use = 0;
  bool in_table = false;
};

/// The code that one context has loaded, bounded by dropping the least recently used. A use is one
/// store and needs no look-up; the price is a scan at each eviction, which is nothing beside the
/// load that causes it. `Entry` has a member `slot`. The caller locks.
template <class Entry>
class KernelTable {
 public:
  using Pointer = std::shared_ptr<Entry>;

  explicit KernelTable(std::size_t capacity) noexcept : capacity_(capacity) {}

  void touch(Entry& entry) noexcept { entry.slot.last_use = ++clock_; }

  template <class Matches>
  Pointer find(std::uint64_t hash, Matches matches) noexcept {
    for (auto [at, end] = entries_.equal_range(hash); at != end; ++at) {
      if (!matches(*at->second)) continue;
      touch(*at->second);
      return at->second;
    }
    return nullptr;
  }

  /// Returns the entry that had to go, if any.
  Pointer insert(std::uint64_t hash, const Pointer& entry) {
    entries_.emplace(hash, entry);
    entry->slot = {++clock_, true};
    if (entries_.size() <= capacity_) return nullptr;
    const auto oldest = std::min_element(entries_.begin(), entries_.end(), [](auto& a, auto& b) {
      return a.second->slot.last_use < b.second->slot.last_use;
    });
    Pointer evicted = std::move(oldest->second);
    entries_.erase(oldest);
    evicted->slot.in_table = false;
    return evicted;
  }

  template <class Predicate>
  void erase_if(Predicate unwanted) noexcept {
    std::erase_if(entries_, [&](const auto& entry) {
      entry.second->slot.in_table = !unwanted(*entry.second);
      return !entry.second->slot.in_table;
    });
  }

  void clear() noexcept {
    erase_if([](const Entry& /*entry*/) { return true; });
  }

 private:
  std::size_t capacity_;
  std::uint64_t clock_ = 0;
  std::unordered_multimap<std::uint64_t, Pointer> entries_;
};

}  // namespace kgen::runtime
