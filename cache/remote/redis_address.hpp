#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kgen::cache {

struct RedisAddress {
  std::string host;
  int port = 6379;
  int database = 0;
  std::string user;
  std::string password;

  /// Reads redis://[user:password@]host[:port][/db], where the user and password may be
  /// percent-encoded. Throws InvalidArgument, which quotes no part of the text.
  static RedisAddress parse(std::string_view url);

  /// "host:port", fit for a log.
  std::string label() const;
};

/// A cluster's answer that another node has the key.
struct Redirect {
  /// Reads an error such as "MOVED 3999 10.0.0.2:6379", which came from `from`. None if it is any
  /// other error. The login stays the same.
  static std::optional<Redirect> parse(std::string_view error, const RedisAddress& from);

  RedisAddress node;
  bool asking = false;  ///< The key's slot is being moved there, so ASKING must come first.
};

}  // namespace kgen::cache
