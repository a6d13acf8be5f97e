// Where lists of calls come from. A bundle holds its own as a manifest, cut into entries whose
// descriptors are "calls 0", "calls 1" and so on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>

#include "cache/bundle.hpp"
#include "codegen/manifest/manifest.hpp"

namespace kgen::runtime {

/// Whether an entry of a bundle holds calls, and not a kernel.
bool holds_calls(const cache::Entry& entry);

/// Streams the calls of a manifest or a bundle.
class CallReader {
 public:
  /// Throws InvalidArgument if the file cannot be read.
  explicit CallReader(const std::string& path);

  codegen::ManifestReader& manifest() noexcept { return manifest_; }

 private:
  std::unique_ptr<std::istream> bundled_;
  codegen::ManifestReader manifest_;
};

/// Puts each distinct manifest line into a bundle.
class CallWriter {
 public:
  explicit CallWriter(cache::BundleWriter& bundle) : bundle_(bundle) {}

  void add(std::string_view line);

  /// Must follow the last `add`.
  void flush();

 private:
  cache::BundleWriter& bundle_;
  std::unordered_set<std::uint64_t> seen_;
  std::string block_;
  std::size_t blocks_ = 0;
};

}  // namespace kgen::runtime
