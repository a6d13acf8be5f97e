#include "tools/kgen/common/cache_listing.hpp"

#include <fcntl.h>

#include <algorithm>

#include "cache/disk/directory.hpp"
#include "runtime/engine/call_list.hpp"

namespace kgen::cli {

CacheListing CacheListing::of_directory(const std::string& path) {
  CacheListing listing;
  if (path.empty()) return listing;
  for (cache::StoredFile& file : cache::Directory(path).list()) {
    listing.items_.push_back({std::move(file.key), file.bytes, std::move(file.path), 0});
  }
  std::reverse(listing.items_.begin(), listing.items_.end());
  return listing;
}

CacheListing CacheListing::of_bundle(const std::string& path) {
  CacheListing listing;
  for (const cache::IndexEntry& item : listing.bundle_.emplace(path).index()) {
    listing.items_.push_back({item.digest.hex(), item.size, path, item.offset});
  }
  return listing;
}

CacheListing::Contents CacheListing::read(const Item& item) const {
  std::optional<cache::Entry> entry;
  try {
    if (bundle_) {
      entry = cache::decode(bundle_->read({{}, item.offset, item.bytes}));
    } else if (const auto file = File::open_if_present(item.path, O_RDONLY)) {
      entry = cache::decode(cache::read_entry_file(*file));
    } else {
      return {};
    }
  } catch (const FileError& error) {
    return {.problem = error.what()};
  }
  if (!entry) return {.problem = "it fails its checksum", .damaged = true};
  if (Digest::of(entry->descriptor).hex() != item.key) {
    return {.problem = "it holds another key's entry", .damaged = true};
  }
  if (runtime::holds_calls(*entry)) return {.descriptor = entry->descriptor};
  std::optional<runtime::StoredImage> kernel = runtime::decode_payload(entry->payload);
  if (!kernel) return {.problem = "it holds no kernel", .damaged = true};
  return {.descriptor = entry->descriptor, .kernel = std::move(kernel)};
}

}  // namespace kgen::cli
