#pragma once

#include <unistd.h>

#include <cstddef>
#include <exception>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "support/lifecycle.hpp"

namespace kgen::cache {

/// A bounded, thread-safe LRU cache. A missing value is made once
/// however many threads ask for it, and outside the lock, so other keys are served meanwhile.
template <class T>
class LruCache {
 public:
  using Value = std::shared_ptr<const T>;

  struct Result {
    Value value;
    bool made = false;      ///< This call ran `make`.
    std::string evicted{};  ///< The key that was evicted, if any.
  };

  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  /// If `make` throws or returns null, all who wait for it share that outcome and nothing is kept.
  template <class Make>
  Result get(const std::string& key, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      items_.splice(items_.begin(), items_, found->second);
      return {found->second->value};
    }
    // If the process was forked while a value was being made, no thread here will finish it.
    if (const auto found = in_progress_.find(key);
        found != in_progress_.end() && found->second.process == getpid()) {
      const std::shared_future<Value> outcome = found->second.outcome;
      lock.unlock();
      return {outcome.get()};
    }

    std::promise<Value> promise;
    in_progress_[key] = {promise.get_future().share(), getpid()};
    lock.unlock();
    try {
      Result result{make(), true};
      result.evicted = finish(key, result.value);
      promise.set_value(result.value);
      return result;
    } catch (...) {
      finish(key, nullptr);
      promise.set_exception(std::current_exception());
      throw;
    }
  }

  /// Drops every entry that holds this value.
  void erase(const Value& value) {
    const std::lock_guard lock(mutex_);
    std::erase_if(index_, [&](const auto& entry) { return entry.second->value == value; });
    items_.remove_if([&](const Item& item) { return item.value == value; });
  }

  bool contains(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    return index_.contains(key);
  }

 private:
  struct Item {
    std::string key;
    Value value;
  };

  struct InProgress {
    std::shared_future<Value> outcome;
    pid_t process = 0;
  };

  /// Stores the value that was being made. Returns the key that was evicted, if any.
  std::string finish(const std::string& key, const Value& value) {
    const std::lock_guard lock(mutex_);
    in_progress_.erase(key);
    if (value == nullptr) return {};
    items_.push_front({key, value});
    index_.emplace(items_.front().key, items_.begin());
    if (items_.size() <= capacity_) return {};

    index_.erase(items_.back().key);
    std::string evicted = std::move(items_.back().key);
    items_.pop_back();
    return evicted;
  }

  std::size_t capacity_;
  mutable Mutex mutex_;
  std::list<Item> items_;  // Most recently used first.
  std::unordered_map<std::string_view, typename std::list<Item>::iterator> index_;
  std::unordered_map<std::string, InProgress> in_progress_;
};

}  // namespace kgen::cache
