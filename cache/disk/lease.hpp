#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <thread>

#include "support/os/file.hpp"

namespace kgen::cache {

/// Keeps other processes from doing the same piece of work. It is a lock on a byte range of a
/// shared file, so the operating system frees it if the holder dies. As a heartbeat, the holder
/// lengthens the range several times a second, which lets waiters tell a slow holder from a stopped
/// one.
///
/// A lease only saves work, so if the lock cannot be taken the work goes ahead without it.
class Lease {
 public:
  /// How long a holder with no heartbeat is waited for.
  static constexpr std::chrono::seconds kTimeout{2};

  /// Waits for the lock. `work` is a number that names the work. The file must be open for writing.
  Lease(File file, std::uint64_t work);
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
  std::thread heartbeat_;  // Runs while the lock is held.
};

}  // namespace kgen::cache
