#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/bundle.hpp"
#include "runtime/engine/store/stored_image.hpp"

namespace kgen::cli {

/// The entries of a cache directory or of a bundle, for looking at. That does not count as use.
class CacheListing {
 public:
  struct Item {
    std::string key;
    std::uint64_t bytes;
    std::string path;
    std::uint64_t offset;
  };

  struct Contents {
    std::string problem{};  ///< If set, the rest is not.
    bool damaged = false;   ///< As opposed to unreadable.
    std::string descriptor{};
    /// None for a bundle's list of calls, and for an entry that has just been evicted.
    std::optional<runtime::StoredImage> kernel{};
  };

  /// The most recently used first. An empty path has none.
  static CacheListing of_directory(const std::string& path);
  static CacheListing of_bundle(const std::string& path);

  const std::vector<Item>& items() const noexcept { return items_; }
  Contents read(const Item& item) const;

 private:
  std::optional<cache::Bundle> bundle_;
  std::vector<Item> items_;
};

}  // namespace kgen::cli
