#include "runtime/device/target.hpp"

#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::runtime {

Target Target::parse(std::string_view text) {
  std::string digits = lower_case(trimmed(text));
  if (digits == "host") return host();
  if (digits.starts_with("sm")) digits.erase(0, digits.starts_with("sm_") ? 3 : 2);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);

  int number = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number).ptr != end || number < 10 || number > 999) {
    fail("{} is not an architecture; write it like sm_90, with no suffix", quoted_excerpt(text));
  }
  return sm(number);
}

std::string Target::name() const {
  return is_host() ? "host" : fmt::format("sm_{}", number_);
}

}  // namespace kgen::runtime
