// Just enough of C++'s lexical rules to tell which names a text mentions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kgen::codegen {

struct Token {
  enum class Kind : std::uint8_t { Name, Literal, Punctuation };

  Kind kind;
  std::string_view text;  ///< A part of the source.
  bool in_directive;      ///< It lies on a line that starts with `#`.
  bool is_member;         ///< It follows `.` or `->`.

  /// Whether it is a name that is looked up in a scope.
  bool is_free_name() const noexcept { return kind == Kind::Name && !is_member; }
};

/// Comments and white space are left out. Any text is accepted; the compiler judges it later.
std::vector<Token> tokenize(std::string_view source);

}  // namespace kgen::codegen
