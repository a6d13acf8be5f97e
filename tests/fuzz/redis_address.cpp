// A URL or a server's redirect is refused, or gives a host and a port that can be connected to.
#include "cache/remote/redis_address.hpp"

#include "kgen/error.hpp"
#include "tests/fuzz/fuzz.hpp"

void kgen::fuzz::try_input(std::string_view input) {
  const auto check = [](const cache::RedisAddress& address) {
    require(!address.host.empty() && address.host.find('\0') == std::string::npos);
    require(address.port >= 1 && address.port <= 65535);
  };
  const cache::RedisAddress from = cache::RedisAddress::parse("redis://127.0.0.1");
  if (const auto redirect = cache::Redirect::parse(input, from)) check(redirect->node);
  try {
    check(cache::RedisAddress::parse(input));
  } catch (const InvalidArgument&) {
    return;
  }
}
