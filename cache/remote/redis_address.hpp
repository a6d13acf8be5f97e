#pragma once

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

}  // namespace kgen::cache
