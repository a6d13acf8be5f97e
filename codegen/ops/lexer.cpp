#include "codegen/ops/lexer.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace kgen::codegen {
namespace {

bool is_digit_char(char c) noexcept {
  return c >= '0' && c <= '9';
}

bool is_word_char(char c) noexcept {
  return is_digit_char(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Each of these gives the length of what starts `text`.

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) noexcept {
  const std::size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

// A backslash and the end of its line, or 0.
std::size_t splice_length(std::string_view text) noexcept {
  if (text.starts_with("\\\n")) return 2;
  return text.starts_with("\\\r\n") ? 3 : 0;
}

// A comment or white space, but never the end of a line; or 0.
std::size_t blank_length(std::string_view text) noexcept {
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("//")) {
    std::size_t length = 2;
    while (length < text.size() && text[length] != '\n') {
      length += std::max<std::size_t>(1, splice_length(text.substr(length)));
    }
    return length;
  }
  return std::string_view(" \t\r\f\v").find(text[0]) == std::string_view::npos ? splice_length(text)
                                                                               : 1;
}

std::size_t quoted_length(std::string_view text) noexcept {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text[0] && text[length] != '\n') {
    length += text[length] == '\\' ? 2 : 1;
  }
  return std::min(length + 1, text.size());
}

std::size_t raw_string_length(std::string_view text) {
  const std::size_t open = text.substr(0, 20).find('(');
  if (open == std::string_view::npos) return 2;
  return length_through(text, ")" + std::string(text.substr(2, open - 2)) + '"', open);
}

std::size_t word_length(std::string_view text) noexcept {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_word_char) -
                                  text.begin());
}

// A number, or 0.
std::size_t number_length(std::string_view text) noexcept {
  std::size_t length = text.size() > 1 && text[0] == '.' ? 1 : 0;
  if (!is_digit_char(text[length])) return 0;
  while (++length < text.size()) {
    const char c = text[length];
    const bool signs_exponent =
        (c == '+' || c == '-') &&
        std::string_view("eEpP").find(text[length - 1]) != std::string_view::npos;
    if (!is_word_char(c) && c != '.' && c != '\'' && !signs_exponent) break;
  }
  return length;
}

// Only the pairs that the callers must tell from their first character are kept whole.
std::size_t punctuation_length(std::string_view text) noexcept {
  return text.starts_with("==") || text.starts_with("->") || text.starts_with("::") ? 2 : 1;
}

Token first_token(std::string_view text) {
  const auto token = [text](Token::Kind kind, std::size_t length) {
    return Token{kind, text.substr(0, length), false, false, false};
  };
  if (text.starts_with("R\"")) return token(Token::Kind::Literal, raw_string_length(text));
  if (text[0] == '"' || text[0] == '\'') return token(Token::Kind::Literal, quoted_length(text));
  if (const std::size_t length = number_length(text)) return token(Token::Kind::Literal, length);
  if (is_word_char(text[0])) return token(Token::Kind::Name, word_length(text));
  return token(Token::Kind::Punctuation, punctuation_length(text));
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  bool starts_line = true;
  bool in_directive = false;
  while (!source.empty()) {
    if (source[0] == '\n') {
      starts_line = true;
      source.remove_prefix(1);
    } else if (const std::size_t blank = blank_length(source); blank > 0) {
      source.remove_prefix(blank);
    } else {
      Token token = first_token(source);
      if (starts_line) in_directive = token.text == "#";
      token.starts_line = std::exchange(starts_line, false);
      token.in_directive = in_directive;
      token.is_member =
          !tokens.empty() && (tokens.back().text == "." || tokens.back().text == "->");
      tokens.push_back(token);
      source.remove_prefix(token.text.size());
    }
  }
  return tokens;
}

}  // namespace kgen::codegen
