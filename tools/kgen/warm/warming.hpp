#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/deploy/packer.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "tools/kgen/warm/builder.hpp"

namespace kgen::cli {

/// One run of `kgen warm`: read every manifest, then build. Bad lines are reported on stderr.
class Warming {
 public:
  struct Totals {
    std::size_t calls = 0;
    std::size_t failed = 0;  ///< Of the calls.
    std::size_t kernels = 0;
    std::size_t general = 0;
    std::size_t compiled = 0;
    bool store_failed = false;
    bool bundled = false;
  };

  /// `bundle` is a path, or empty for none.
  Warming(std::vector<runtime::Target> targets, const std::string& bundle);

  /// Takes a manifest, a bundle, or "-" for stdin. Throws InvalidArgument if it cannot be opened.
  void read(const std::string& path);

  /// Throws if something other than a call is at fault, and then writes no bundle.
  Totals build(unsigned workers);

 private:
  /// A manifest line, and one kernel that it needs.
  struct Use {
    std::uint32_t manifest;
    std::uint32_t line;
    std::uint32_t call;  ///< Counts the lines that could be read.
    std::uint32_t kernel;
  };

  struct Manifest {
    std::string name;
    bool is_the_bundle;  ///< The one that is being written.
    bool has_bad_call = false;
  };

  void read(codegen::ManifestReader& reader, Manifest source);
  void take(std::size_t job, BuildReport report);
  void warn_once(const std::string& warning);
  std::set<std::size_t> report_bad_calls();
  void publish(const std::set<std::size_t>& bad_calls);

  std::vector<runtime::Target> targets_;
  std::string bundle_;
  Builder builder_;
  std::optional<runtime::Packer> packer_;
  runtime::KernelList list_;
  std::vector<Manifest> manifests_;
  std::deque<Use> uses_;
  std::uint32_t good_calls_ = 0;
  std::map<std::size_t, std::string> errors_;  // By kernel.
  std::set<std::string> warned_;
  std::uint64_t evictions_ = 0;
  Totals totals_;
};

}  // namespace kgen::cli
