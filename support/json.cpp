#include "support/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kgen {
namespace {

/// The bytes of the multi-byte character that starts the text, or 0 if it is not valid UTF-8.
std::size_t character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  const bool too_long = size > 2 && code < (size == 3 ? 0x800U : 0x10000U);
  return too_long || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : size;
}

}  // namespace

Json::Json(std::string_view text) : text_("\"") {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  while (!text.empty()) {
    const auto plain = std::find_if_not(text.begin(), text.end(), is_plain) - text.begin();
    text_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;

    const auto code = static_cast<unsigned char>(text[0]);
    const std::size_t size = code < 0x80 ? 1 : character_size(text);
    if (code == '"' || code == '\\' || code == '\n') {
      text_ += '\\';
      text_ += code == '\n' ? 'n' : text[0];
    } else if (code < 0x20 || size == 0) {
      text_ += fmt::format("\\u{:04x}", size == 0 ? 0xfffd : code);
    } else {
      text_ += text.substr(0, size);
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  text_ += '"';
}

Json::Json(double value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}

Json& Json::set(std::string_view key, const Json& value) {
  return append(Json(key).text_ + ": " + value.text_);
}

Json& Json::push(const Json& item) {
  return append(item.text_);
}

Json& Json::append(std::string_view member) {
  if (text_.size() > 2) text_.insert(text_.size() - 1, ", ");
  text_.insert(text_.size() - 1, member);
  return *this;
}

}  // namespace kgen
