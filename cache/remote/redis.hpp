// All that the remote tier takes from hiredis and OpenSSL. Both are opened at first need, and
// failures throw Unavailable, as does everything in a build with KGEN_REDIS=OFF.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "cache/remote/redis_address.hpp"
#include "kgen/error.hpp"

namespace kgen::cache {

inline constexpr std::size_t kSignatureBytes = 32;

/// The server answered, but with an error.
class Refused : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

/// Connects, logs in, runs one command and returns the strings in its reply, all within the time
/// given. In a cluster it follows redirects to the key's node. No connection is kept, so there is
/// none to go stale, to lock, or to share with a child.
std::vector<std::string> redis_command(const RedisAddress& address,
                                       const std::vector<std::string_view>& words,
                                       std::chrono::milliseconds timeout);

/// HMAC-SHA-256.
std::string sign(std::string_view secret, std::string_view message);

/// Compares in constant time.
bool is_signed(std::string_view secret, std::string_view message, std::string_view signature);

}  // namespace kgen::cache
