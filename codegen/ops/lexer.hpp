// Just enough of C++'s lexical rules to tell which names a text mentions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace kgen::codegen {

struct Token {
  enum class Kind : std::uint8_t { Name, Literal, Punctuation };

  Kind kind;
  std::string_view text;  ///< A part of the source.
  bool in_directive;      ///< It lies on a line that starts with `#`.
  bool starts_line;       ///< A line that a backslash continues is one line.
  bool is_member;         ///< It follows `.` or `->`.

  /// Whether it is a name that is looked up in a scope.
  bool is_free_name() const noexcept { return kind == Kind::Name && !is_member; }
};

/// Comments and white space are left out. Any text is accepted; the compiler judges it later.
std::vector<Token> tokenize(std::string_view source);

/// Empty past either end, so `i - 1` is safe.
inline std::string_view text_at(const std::vector<Token>& tokens, std::size_t i) noexcept {
  return i < tokens.size() ? tokens[i].text : std::string_view();
}

inline bool is_one_of(std::string_view text,
                      std::initializer_list<std::string_view> choices) noexcept {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

/// 1 for an opening bracket of any kind, -1 for a closing one, else 0.
inline int bracket_depth_change(std::string_view text) noexcept {
  return int{is_one_of(text, {"(", "[", "{"})} - int{is_one_of(text, {")", "]", "}"})};
}

/// Whether the token at `i` can be the last of an operand, so that a `&` or `[` after it is binary.
inline bool ends_operand(const std::vector<Token>& tokens, std::size_t i) noexcept {
  if (i >= tokens.size() || tokens[i].text == "return") return false;
  return tokens[i].kind != Token::Kind::Punctuation || is_one_of(tokens[i].text, {")", "]"});
}

}  // namespace kgen::codegen
