#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "runtime/engine/log.hpp"
#include "runtime/engine/request.hpp"
#include "support/digest.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Appends a line for each new kernel to a manifest that many processes may share. Thread-safe.
class Recorder {
 public:
  /// With an empty path it records nothing.
  Recorder(std::string path, const Log& log) : path_(std::move(path)), log_(log) {}

  /// A manifest that cannot be written costs one warning.
  void record(const KernelRequest& request);

 private:
  bool is_new(const codegen::Program& program);

  std::string path_;
  const Log& log_;
  std::atomic<bool> warned_{false};
  Mutex mutex_;
  std::set<Digest> seen_;
};

}  // namespace kgen::runtime
