// Indexed operands: how they are declared, and where an expression subscripts them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

/// An operand's declaration, such as `table[][]`, taken apart.
struct Declaration {
  explicit Declaration(std::string_view text) noexcept : name(text) {
    for (; name.ends_with("[]"); name.remove_suffix(2)) ++subscripts;
  }

  std::string_view name;
  std::size_t subscripts = 0;
};

/// One pair of brackets after an indexed operand's name. Operands are numbered inputs first.
struct Subscript {
  std::size_t operand;
  std::size_t number;      ///< 0 for the first pair.
  std::uint64_t mentions;  ///< A bit for each operand that is named inside it.
};

/// What the tokens show, which is not all that macros and helpers may do. So this only guides
/// choices, and no result's correctness depends on it.
struct Subscripts {
  std::vector<Subscript> found;
  // A bit for each operand that is named inside a subscript...
  std::uint64_t only_inside = 0;   ///< ...and nowhere else.
  std::uint64_t also_outside = 0;  ///< ...and elsewhere too.

  /// In how many places the operand is subscripted.
  std::size_t places(std::size_t operand) const noexcept;
};

/// `subscripts` has the number that each of the named operands is declared with. Throws
/// InvalidArgument for `x[i, j]`, which would compile and ignore `i`.
Subscripts find_subscripts(const std::vector<Token>& expression, std::span<const std::string> names,
                           std::span<const std::uint8_t> subscripts);

}  // namespace kgen::codegen
