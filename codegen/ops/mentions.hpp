#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

/// The names that C++ text may use once it is preprocessed. It errs on the side of yes: `##` can
/// build any name from the text's tokens. The text must outlive this.
class Mentions {
 public:
  explicit Mentions(std::string_view text);

  /// Whether the name may be looked up in a scope, other than as `kgen::name`.
  bool unqualified(std::string_view name) const;
  /// The same, but `kgen::name` counts too.
  bool name(std::string_view name) const;
  /// Whether it follows `.` or `->`.
  bool member(std::string_view name) const;
  /// Whether `name` may be followed by the token `next`. This tells the function `norm(` from a
  /// variable `norm`. A name after `::` or `namespace` is no variable either, and counts too.
  bool followed_by(std::string_view name, std::string_view next) const;

 private:
  bool can_paste(std::string_view name) const;

  std::vector<Token> tokens_;
  std::unordered_set<std::string_view> unqualified_;
  std::unordered_set<std::string_view> qualified_;
  std::unordered_set<std::string_view> members_;
  std::unordered_set<std::string_view> pieces_;  // Every token, if the text joins tokens.
  bool defines_macros_ = false;
};

}  // namespace kgen::codegen
