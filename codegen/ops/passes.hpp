// Which reductions of an expression need the results of which. This reads tokens, not C++, and so
// errs on the safe side: where it cannot follow a value, a reduction waits for a later pass.
#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

/// What is known of names before any statement is read.
struct UserNames {
  using Set = std::unordered_set<std::string_view>;

  UserNames(const std::vector<Token>& expression, const std::vector<Token>& preamble,
            std::span<const std::string> operand_names);

  Set operands;
  Set macros;
  Set in_macros;  ///< The macros, and all that their definitions mention.
  Set helpers;    ///< All that the preamble mentions, and so might be a function of its own.
  Set structs;
};

/// The pass of each reduction, in the order of the text. `is_reduction` marks the
/// tokens that name one; none may be in a branch or a loop.
std::vector<int> assign_passes(const std::vector<Token>& tokens,
                               const std::vector<bool>& is_reduction, const UserNames& names);

}  // namespace kgen::codegen
