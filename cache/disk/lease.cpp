#include "cache/disk/lease.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/os/signal_shield.hpp"

namespace kgen::cache {
namespace {

constexpr std::chrono::milliseconds kBeatInterval{250};
/// Each heartbeat locks one more byte. They run out after 30 s, so a hung holder times out too.
constexpr std::int64_t kRangeBytes = 128;
constexpr std::uint64_t kRanges = std::uint64_t{1} << 48;
constexpr std::chrono::microseconds kFirstPause{50};
constexpr std::chrono::microseconds kLongestPause{5000};

struct flock byte_range(short type, std::int64_t start, std::int64_t length) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return range;
}

/// These locks belong to the open file, not the process, so threads exclude each other too.
bool set_lock(const File& file, struct flock range) {
  return fcntl(file.descriptor(), F_OFD_SETLK, &range) == 0;
}

}  // namespace

Lease::Lease(File file, std::uint64_t work)
    : file_(std::move(file)), start_(static_cast<std::int64_t>(work % kRanges) * kRangeBytes) {
  if (!acquire()) return;
  try {
    const SignalShield shield;
    heartbeat_ = std::thread([this, released = release_.get_future()] { beat(released); });
  } catch (const std::system_error&) {
    // With no heartbeat, the lock still holds others off for kTimeout.
  }
}

Lease::~Lease() {
  release_.set_value();
  if (heartbeat_.joinable()) heartbeat_.join();
  // Closing is not enough: a child forked meanwhile shares the open file.
  set_lock(file_, byte_range(F_UNLCK, start_, kRangeBytes));
}

bool Lease::acquire() {
  using Clock = std::chrono::steady_clock;
  std::int64_t beats = -1;
  Clock::time_point last_change = Clock::now();
  for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (set_lock(file_, byte_range(F_WRLCK, start_, 1))) return true;
    if (errno != EAGAIN && errno != EACCES) return false;

    struct flock holder = byte_range(F_WRLCK, start_, 1);
    if (fcntl(file_.descriptor(), F_OFD_GETLK, &holder) != 0) return false;
    if (holder.l_len != beats) {
      beats = holder.l_len;
      last_change = Clock::now();
    } else if (Clock::now() - last_change > kTimeout) {
      timed_out_ = true;
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
}

void Lease::beat(const std::future<void>& released) const {
  for (std::int64_t length = 2; length <= kRangeBytes; ++length) {
    if (released.wait_for(kBeatInterval) == std::future_status::ready) return;
    set_lock(file_, byte_range(F_WRLCK, start_, length));
  }
}

}  // namespace kgen::cache
