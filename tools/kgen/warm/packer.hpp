#pragma once

#include <cstddef>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cache/bundle.hpp"
#include "codegen/manifest/manifest.hpp"

namespace kgen::cli {

/// Throws InvalidArgument if `path` is a file that holds something other than a bundle.
void require_no_other_file(const std::string& path);

/// Whether `path` is a bundle with a kernel in it.
bool holds_kernels(const std::string& path);

/// Makes a bundle whose bytes do not depend on the order in which workers finish.
class Packer {
 public:
  explicit Packer(const std::string& path);

  const std::string& temporary_path() const noexcept { return bundle_.temporary_path(); }

  /// Calls are numbered from 0 as they are added.
  void add_call(const codegen::ManifestEntry& entry);

  /// Every job must be reported once, with no entry if it failed.
  void add_job(std::size_t job, std::optional<cache::Entry> entry);

  /// Leaves out the calls that did not compile.
  void publish(const std::set<std::size_t>& bad_calls);

 private:
  cache::BundleWriter bundle_;
  std::fstream calls_;  // An unlinked temporary file, since the calls may not fit in memory.
  std::map<std::size_t, std::optional<cache::Entry>>
      early_;  // Jobs that finished before their turn.
  std::size_t next_job_ = 0;
};

}  // namespace kgen::cli
