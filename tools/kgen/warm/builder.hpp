#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/engine/engine_core.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "tools/kgen/common/output.hpp"

namespace kgen::cli {

/// What became of one kernel for one target, in a form that a worker can send to its parent.
struct BuildReport {
  int status = kDone;
  bool compiled = false;
  bool store_failed = false;
  std::uint64_t evictions = 0;
  std::string error;
  std::string descriptor;  ///< With the payload, it makes a bundle's entry.
  std::string payload;
  std::vector<std::string> warnings;

  std::string encode() const;
  static BuildReport decode(std::string_view bytes);
};

/// Compiles even under KGEN_COMPILE=deny. It collects warnings instead of printing them, since
/// every worker would print the same ones.
class Builder {
 public:
  Builder();

  const runtime::Settings& settings() const noexcept { return engine_.settings(); }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  BuildReport build(const runtime::KernelRequest& request, runtime::Target target, bool for_bundle);

 private:
  EngineOptions options();

  std::vector<std::string> warnings_;
  runtime::EngineCore engine_;
};

}  // namespace kgen::cli
