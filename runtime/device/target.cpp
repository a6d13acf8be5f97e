#include "runtime/device/target.hpp"

#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::runtime {

Target Target::parse(std::string_view text) {
  std::string digits = lower_case(trimmed(text));
  if (digits == "host") return host();
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (digits.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  // PyTorch's and CMake's ways to ask for PTX or machine code. kgen always keeps both.
  for (const std::string_view suffix : {"+ptx", "-real", "-virtual"}) {
    if (digits.ends_with(suffix)) digits.resize(digits.size() - suffix.size());
  }
  const bool is_specific = digits.ends_with('a') || digits.ends_with('f');
  if (is_specific) digits.pop_back();
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);

  int number = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number).ptr != end || number < 10 || number > 999) {
    fail("{} is not an architecture; write it like sm_90", quoted_excerpt(text));
  }
  if (is_specific) {
    fail("{} asks for architecture-specific instructions, which kgen does not use; write sm_{}",
         quoted_excerpt(text), number);
  }
  return sm(number);
}

std::string Target::name() const {
  return is_host() ? "host" : fmt::format("sm_{}", number_);
}

}  // namespace kgen::runtime
