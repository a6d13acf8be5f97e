#include "runtime/user_kernels/ptx_entries.hpp"

#include <algorithm>
#include <charconv>

namespace kgen::runtime {
namespace {

/// Splits PTX into words and single punctuation marks, skipping comments and strings.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    for (;;) {
      skip_to(rest_.find_first_not_of(" \t\r\n"));
      if (rest_.starts_with("//")) {
        skip_to(rest_.find('\n'));
      } else if (rest_.starts_with('"')) {
        skip_to(rest_.find_first_of("\"\n", 1));
        skip_to(1);
      } else {
        break;
      }
    }
    const std::size_t end = std::max<std::size_t>(rest_.find_first_of(" \t\r\n(),[]{};"), 1);
    const std::string_view token = rest_.substr(0, end);
    skip_to(end);
    return token;
  }

 private:
  void skip_to(std::size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }

  std::string_view rest_;
};

/// Zero unless the text is a number.
std::size_t ptx_number(std::string_view text) {
  std::size_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Reads up to the closing bracket of a list such as `.param .u64 a, .param .align 8 .b8 b[24])`.
std::vector<PtxParameter> read_ptx_parameters(PtxTokens& tokens) {
  std::vector<PtxParameter> parameters;
  for (auto token = tokens.next(); !token.empty() && token != ")"; token = tokens.next()) {
    const std::size_t bits = token.size() > 2 && token[0] == '.' ? ptx_number(token.substr(2)) : 0;
    if (bits != 0) {
      using Kind = PtxParameter::Kind;
      const Kind kind = token[1] == 'f'   ? Kind::Float
                        : token[1] == 'b' ? Kind::Bytes
                                          : Kind::Integer;
      parameters.push_back({kind, bits / 8});
    } else if (token == "[" && !parameters.empty()) {
      parameters.back().size *= ptx_number(tokens.next());
    }
  }
  return parameters;
}

}  // namespace

std::vector<PtxEntry> read_ptx_entries(std::string_view ptx) {
  std::vector<PtxEntry> entries;
  PtxTokens tokens(ptx);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token != ".entry") continue;
    PtxEntry entry{std::string(tokens.next()), {}};
    token = tokens.next();
    if (token == "(") {
      entry.parameters = read_ptx_parameters(tokens);
      token = tokens.next();
    }
    while (!token.empty() && token != "{" && token != ";") token = tokens.next();
    if (token == "{") entries.push_back(std::move(entry));  // Else it was only declared.
  }
  return entries;
}

}  // namespace kgen::runtime
