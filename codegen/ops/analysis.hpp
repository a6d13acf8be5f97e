// All that kgen learns from a user's code. The text itself goes to the compiler unchanged, apart
// from the standard headers that it includes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/ops/reductions.hpp"
#include "codegen/ops/subscripts.hpp"
#include "codegen/ops/work.hpp"

namespace kgen::codegen {

struct Analysis {
  bool uses_index = false;        ///< It mentions `index` or `coord`.
  bool uses_coord = false;        ///< It mentions `coord`.
  bool uses_extent = false;       ///< It calls kgen's `extent`.
  bool uses_own_extents = false;  ///< It may call an indexed operand's.
  bool has_checks =
      false;  ///< It mentions `kgen_check`, or `coord` or `extent`, which check an axis.
  bool can_fail = false;              ///< It has checks or subscripts.
  bool declares_index = false;        ///< It has a local named `index`.
  bool reads_signs = false;           ///< It could tell the sign of a NaN.
  bool reads_bits = false;            ///< It could tell a NaN's payload too.
  bool uses_random = false;           ///< It mentions `random_bits`, `uniform` or `normal`.
  bool uses_complex_members = false;  ///< Those of std::complex or cuComplex, such as `.real()`.
  bool mentions_floats = false;  ///< It has a float literal or type, or a function such as `sqrt`.
  bool pastes_tokens = false;    ///< It has `##`, and so may use names that are not in `names`.
  std::string_view terminator;   ///< What must follow the expression to end its last statement.
  std::string double_literal;    ///< The first constant of type double, such as `0.5`, if any.
  std::vector<std::string> names;            ///< All but members', sorted.
  std::vector<std::string> preamble_macros;  ///< Sorted.
  std::vector<std::string> expression_macros;
  std::vector<std::string_view> barriers;  ///< The synchronizing functions that it mentions.
  Reductions reductions;
  Subscripts subscripts;
  Work work;

  /// Whether the code is told which element it is computing.
  bool needs_element_index() const noexcept { return uses_index || has_checks; }
  /// Whether neighbouring elements may be able to share an evaluation of Philox.
  bool shares_random_bits() const noexcept { return uses_index && uses_random; }
  bool needs_shape() const noexcept { return uses_coord || uses_extent; }
};

/// `subscripts` has the number that each operand is declared with.
Analysis analyse(std::string_view expression, std::string_view preamble,
                 std::span<const std::string> operands, std::span<const std::uint8_t> subscripts);

}  // namespace kgen::codegen
