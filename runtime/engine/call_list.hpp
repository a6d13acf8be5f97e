// The calls that a bundle was built from. It holds them as a manifest, cut into entries whose
// descriptors are "calls 0", "calls 1" and so on.
#pragma once

#include <cstddef>
#include <istream>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cache/bundle.hpp"
#include "codegen/manifest/manifest.hpp"
#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// Whether an entry of a bundle holds calls, and not a kernel.
bool holds_calls(const cache::Entry& entry);

/// Empty unless the bundle is stale: it has a kernel that this release would not generate for the
/// same call. Then it is a message that ends with the command that rebuilds the bundle. This reads
/// the whole bundle, and compiles nothing.
std::string rebuild_advice(const cache::Bundle& bundle, const Compiler& compiler);

/// The bundle's calls, as the text of a manifest. Throws FileError if they are damaged.
std::unique_ptr<std::istream> open_calls(std::shared_ptr<const cache::Bundle> bundle);

/// One manifest of the lines that a program gave. An item may be several lines, or one call that is
/// spread over several.
std::string joined_lines(const std::vector<std::string>& items);

/// Streams the calls of a manifest or a bundle.
class CallReader {
 public:
  /// Throws InvalidArgument if the file cannot be read.
  explicit CallReader(const std::string& path);
  explicit CallReader(const std::shared_ptr<const cache::Bundle>& bundle);

  codegen::ManifestReader& manifest() noexcept { return manifest_; }

 private:
  std::unique_ptr<std::istream> bundled_;
  codegen::ManifestReader manifest_;
};

/// Adds each distinct line of a manifest to a bundle, apart from those whose numbers, counted from
/// 0, are in `left_out`.
void write_calls(cache::BundleWriter& bundle, std::istream& lines,
                 const std::set<std::size_t>& left_out);

}  // namespace kgen::runtime
