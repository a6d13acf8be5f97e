#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <thread>

#include "support/file.hpp"

namespace kgen::cache {

/// One process's turn at a piece of work, held as a lock on a byte range of a shared file. The
/// kernel frees it if the holder dies. A live holder lengthens the range several times a second,
/// which lets those who wait tell a slow holder from a stopped one.
///
/// A lease only saves work, so where it cannot be had the work goes ahead without it.
class Lease {
 public:
  /// How long a holder that shows no sign of life is waited for.
  static constexpr std::chrono::seconds kPatience{2};

  /// Waits for the turn at `topic`. The file must be open for writing.
  Lease(File file, std::uint64_t topic);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Whether a stopped holder was given up on.
  bool timed_out() const noexcept { return timed_out_; }

 private:
  bool acquire();
  void beat(const std::future<void>& released) const;

  File file_;
  std::int64_t start_;
  bool timed_out_ = false;
  std::promise<void> release_;
  std::thread heart_;  // Runs while the lock is held.
};

}  // namespace kgen::cache
