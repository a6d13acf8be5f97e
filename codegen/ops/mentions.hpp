// Which names a user's text mentions, and whether one such as `sum` still means kgen's function.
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

struct PreambleUse {
  bool declares = false;  ///< For the expression to see.
  bool calls_in_macro = false;
  bool calls_undeclared = false;  ///< In a helper or macro, with no local or member of that name.
};

PreambleUse use_in_preamble(const std::vector<Token>& preamble, std::string_view name);

/// The tokens that call `name` where no local or macro of the expression hides it. An operand or a
/// local that starts as a call's result, as in `float sum = sum(x)`, cannot be called, and hides
/// nothing.
std::vector<std::size_t> unhidden_calls(const std::vector<Token>& expression, std::string_view name,
                                        bool is_operand);

}  // namespace kgen::codegen
