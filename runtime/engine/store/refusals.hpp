#pragma once

#include <fmt/core.h>

#include <map>
#include <set>
#include <string>

#include "runtime/engine/store/stored_image.hpp"
#include "support/digest.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// What the driver has refused to load, typically because a newer NVRTC built it. Thread-safe.
class Refusals {
 public:
  /// Returns whether this is the first refusal.
  bool add(const Image& image, Target target, const std::string& message) {
    const std::lock_guard lock(mutex_);
    images_.insert(digest_of(image, target));
    return std::exchange(latest_, message).empty();
  }

  /// Notes that compiling this key again with this compiler would be no use.
  void add_compile(const cache::Key& key, const std::string& compiler, const std::string& message) {
    const std::lock_guard lock(mutex_);
    compiles_[key.digest.hex() + compiler] = message;
  }

  bool contains(const cache::Entry& entry, Target target) const {
    if (latest().empty()) return false;
    const std::optional<StoredImage> stored = decode_payload(entry.payload);
    const std::lock_guard lock(mutex_);
    return stored && images_.contains(digest_of(stored->image, target));
  }

  /// The message of the refusal, or empty if there was none.
  std::string of_compile(const cache::Key& key, const std::string& compiler) const {
    const std::lock_guard lock(mutex_);
    const auto found = compiles_.find(key.digest.hex() + compiler);
    return found != compiles_.end() ? found->second : "";
  }

  std::string latest() const {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  /// The PTX names the compiler, and is there even when the cubin is left out.
  static Digest digest_of(const Image& image, Target target) {
    return Digest::of(target.name() + image.ptx);
  }

  mutable Mutex mutex_;
  std::set<Digest> images_;
  std::map<std::string, std::string> compiles_;
  std::string latest_;
};

}  // namespace kgen::runtime
