// All that kgen learns from a user's code. No other file looks at its tokens, and the text itself
// goes to the compiler unchanged.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kgen::codegen {

struct Analysis {
  bool uses_index = false;       ///< It mentions `index` or `coord`.
  bool uses_coord = false;       ///< It mentions `coord`.
  bool can_fail = false;         ///< It mentions `kgen_check`, or `coord`, whose axis is checked.
  bool declares_index = false;   ///< It has a local named `index`.
  bool reads_signs = false;      ///< It could tell the sign of a NaN.
  bool mentions_floats = false;  ///< It has a float literal or type, or a function such as `sqrt`.
  bool pastes_tokens = false;    ///< It has `##`, and so may use names that are not in `names`.
  std::string_view terminator;   ///< What must follow the expression to end its last statement.
  std::string double_literal;    ///< The first constant of type double, such as `0.5`, if any.
  std::vector<std::string> names;            ///< All but members', sorted.
  std::vector<std::string> preamble_macros;  ///< Sorted.
  std::vector<std::string> expression_macros;

  /// Whether the code is told which element it is computing.
  bool needs_element_index() const noexcept { return uses_index || can_fail; }
};

Analysis analyse(std::string_view expression, std::string_view preamble);

}  // namespace kgen::codegen
