#include "support/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace kgen {

std::string valid_utf8(std::string_view text) {
  const bool ascii = std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; });
  if (ascii) return std::string(text);
  const nlohmann::ordered_json string = text;
  const std::string quoted =
      string.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  return nlohmann::ordered_json::parse(quoted).get<std::string>();
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto code = static_cast<unsigned char>(valid[i]);
    const auto next = static_cast<unsigned char>(valid[i + 1]);
    if (code == '\v' || code == '\f' || (code == '\r' && next != '\n')) {
      result += ' ';
    } else if (code < 0x20 && code != '\n' && code != '\r' && code != '\t') {
      result += fmt::format("\\x{:02x}", code);
    } else if (code == 0x7f) {
      result += "\\u007f";
    } else if (code == 0xc2 && next < 0xa0) {  // U+0080 to U+009F are control characters too.
      result += fmt::format("\\u{:04x}", next);
      ++i;
    } else {
      result += valid[i];
    }
  }
  return result;
}

}  // namespace kgen
