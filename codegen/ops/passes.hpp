// Which reductions of an expression need the results of which. This reads tokens, not C++, and so
// errs on the safe side: where it cannot follow a value, a reduction waits for a later pass.
#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

/// What is known of the user's text before any statement is read.
struct UserNames {
  using Set = std::unordered_set<std::string_view>;

  UserNames(const std::vector<Token>& expression, const std::vector<Token>& preamble,
            std::span<const std::string> operand_names);

  Set operands;
  Set types;                ///< Those that the user declares, and template parameters.
  Set macros;               ///< Apart from those that are only a number.
  Set unbounded_functions;  ///< They loop or recurse, perhaps for ever on a placeholder.
  Set branching_macros;     ///< They may skip or repeat what follows them.

  /// A statement may reach a local that it does not name, as through a pointer or a reference.
  bool has_aliases = false;
  bool has_mutable = false;  ///< Even a constant may change.
};

struct Placement {
  int pass;
  const char* statement_end;  ///< In the text; null in its last statement.
};

/// One for each reduction, in the order of the text. `is_reduction` marks the tokens that name one;
/// none may be in a branch or a loop. If each pass stops after the statement with its last
/// reduction, no unbounded loop runs on an unknown value; throws InvalidArgument if that cannot
/// hold.
std::vector<Placement> assign_passes(const std::vector<Token>& tokens,
                                     const std::vector<bool>& is_reduction, const UserNames& names);

}  // namespace kgen::codegen
