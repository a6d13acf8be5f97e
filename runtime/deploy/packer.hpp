// What goes into a bundle, for `kgen warm` and Bundle::build alike: each kernel of a KernelList
// with its general kernels, for each target, and then the calls.
#pragma once

#include <cstddef>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "cache/bundle.hpp"
#include "runtime/engine/store/kernel_store.hpp"

namespace kgen::runtime {

/// Throws InvalidArgument if `path` is a file that holds something other than a bundle. The message
/// says that `action` would replace it.
void require_no_other_file(const std::string& path, std::string_view action);

bool holds_kernels(const cache::Bundle& bundle);
/// Whether `path` is a bundle with a kernel in it.
bool holds_kernels(const std::string& path);

/// One kernel of a list, for one target. Jobs are numbered with the target varying fastest.
struct Job {
  Job(std::size_t number, std::size_t targets) noexcept
      : kernel(number / targets), target(number % targets) {}

  std::size_t kernel;
  std::size_t target;
};

/// Builds a kernel through the caches, and gives its entry in a bundle.
cache::Entry build_entry(KernelStore& store, const KernelRequest& request, Target target);

/// Makes a bundle whose bytes do not depend on the order in which jobs finish.
class Packer {
 public:
  /// Writes to memory.
  Packer();
  explicit Packer(const std::string& path);

  const std::string& temporary_path() const noexcept { return bundle_.temporary_path(); }

  /// Calls are numbered from 0 as they are added.
  void add_call(const codegen::ManifestEntry& entry);

  /// Every job must be reported once, with no entry if it failed.
  void add_job(std::size_t job, std::optional<cache::Entry> entry);

  /// Leaves out the calls that did not compile.
  void publish(const std::set<std::size_t>& bad_calls);

  /// What was published to memory.
  std::string take_bytes() noexcept { return bundle_.take_bytes(); }

 private:
  cache::BundleWriter bundle_;
  std::string name_;
  // For a file, this is an unlinked file too, since the calls may not fit in memory.
  std::unique_ptr<std::iostream> calls_;
  // Jobs that finished before their turn.
  std::map<std::size_t, std::optional<cache::Entry>> early_;
  std::size_t next_job_ = 0;
};

}  // namespace kgen::runtime
