#include "support/json.hpp"

#include "support/printable.hpp"

namespace kgen {

std::string one_line(const Json& value) {
  // The library writes spaces only along with line breaks, and escapes the breaks in strings.
  std::string text = value.dump(0, ' ', false, Json::error_handler_t::replace);
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\n' && text[i - 1] == ',') text[i] = ' ';
  }
  std::erase(text, '\n');
  return printable(text);  // JSON itself allows the control characters from U+007F up.
}

}  // namespace kgen
