#include "cache/remote/redis_address.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::cache {
namespace {

[[noreturn]] void refuse_url(std::string_view why) {
  fail("KGEN_REMOTE {}; write it as redis://[user:password@]host:port[/db]", why);
}

std::optional<int> url_number(std::string_view digits, int base, int least, int most) {
  int value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value >= least && value <= most ? std::optional(value) : std::nullopt;
}

/// A '%' that starts no escape stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size();
    const auto byte = escape ? url_number(text.substr(i + 1, 2), 16, 0, 255) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

bool is_host_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         std::string_view(".-_:").find(c) != std::string_view::npos;
}

}  // namespace

RedisAddress RedisAddress::parse(std::string_view url) {
  constexpr auto kNone = std::string_view::npos;
  if (url.starts_with("rediss://")) refuse_url("asks for TLS, which kgen does not speak");
  if (!url.starts_with("redis://") && !url.starts_with("valkey://")) refuse_url("is no Redis URL");
  url.remove_prefix(url.find("://") + 3);

  RedisAddress address;
  if (const std::size_t at = url.rfind('@'); at != kNone) {
    const std::string_view login = url.substr(0, at);
    const std::size_t colon = login.find(':');
    if (colon != kNone) address.user = percent_decoded(login.substr(0, colon));
    address.password = percent_decoded(colon == kNone ? login : login.substr(colon + 1));
    url.remove_prefix(at + 1);
  }
  if (const std::size_t slash = url.find('/'); slash != kNone) {
    const std::string_view digits = url.substr(slash + 1);
    const auto database = digits.empty() ? 0 : url_number(digits, 10, 0, 1 << 30);
    if (!database) refuse_url("has a database that is not a number");
    address.database = *database;
    url = url.substr(0, slash);
  }
  if (const std::size_t colon = url.rfind(':'); colon != kNone && !url.ends_with(']')) {
    const auto port = url_number(url.substr(colon + 1), 10, 1, 65535);
    if (!port) refuse_url("has a port that is not from 1 to 65535");
    address.port = *port;
    url = url.substr(0, colon);
  }

  const bool bracketed = url.starts_with('[') && url.ends_with(']');
  address.host = bracketed ? url.substr(1, url.size() - 2) : url;
  if (address.host.empty() || (!bracketed && url.find(':') != kNone) ||
      !std::all_of(address.host.begin(), address.host.end(), is_host_character)) {
    refuse_url("has no valid host");
  }
  return address;
}

std::string RedisAddress::label() const {
  return fmt::format("{}:{}", host, port);
}

std::optional<Redirect> Redirect::parse(std::string_view error, const RedisAddress& from) {
  const std::vector<std::string_view> words = split(error, ' ');
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return std::nullopt;
  const std::size_t colon = words[2].rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view host = words[2].substr(0, colon);
  const std::optional<int> port = url_number(words[2].substr(colon + 1), 10, 1, 65535);
  if (!port || !std::all_of(host.begin(), host.end(), is_host_character)) return std::nullopt;

  Redirect redirect{from, words[0] == "ASK"};
  redirect.node.port = *port;
  if (!host.empty()) redirect.node.host = host;  // No host means the same one.
  return redirect;
}

}  // namespace kgen::cache
