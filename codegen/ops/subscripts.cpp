#include "codegen/ops/subscripts.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "support/fail.hpp"

namespace kgen::codegen {

std::size_t Subscripts::places(std::size_t operand) const noexcept {
  return std::count_if(found.begin(), found.end(), [operand](const Subscript& subscript) {
    return subscript.operand == operand && subscript.number == 0;
  });
}

Subscripts find_subscripts(const std::vector<Token>& expression, std::span<const std::string> names,
                           std::span<const std::uint8_t> subscripts) {
  struct Bracket {
    std::optional<std::size_t> inside;  // The innermost subscript that it is, or lies in.
    bool is_subscript;
    bool may_hold_template = false;  // It has a `<`, so a comma may be a template's.
  };
  Subscripts result;
  std::vector<Bracket> open{{std::nullopt, false}};
  std::optional<Subscript> next;  // What a `[` would start here.
  std::uint64_t outside = 0;
  for (const Token& token : expression) {
    const std::optional<Subscript> expected = std::exchange(next, std::nullopt);
    const Bracket innermost = open.back();
    if (token.text == "[" && expected) {
      open.push_back({result.found.size(), true});
      result.found.push_back(*expected);
    } else if (bracket_depth_change(token.text) > 0) {
      open.push_back({innermost.inside, false});
    } else if (token.text == "<") {
      open.back().may_hold_template = true;
    } else if (token.text == "," && innermost.is_subscript && !innermost.may_hold_template) {
      fail(
          "in C++, {0}[i, j] means {0}[j]; write {0}[i][j], and declare the operand as \"{0}[][]\"",
          names[result.found[innermost.inside.value_or(0)].operand]);
    } else if (bracket_depth_change(token.text) < 0 && open.size() > 1) {
      open.pop_back();
      if (!innermost.is_subscript) continue;
      const Subscript& closed = result.found[innermost.inside.value_or(0)];
      if (closed.number + 1 < subscripts[closed.operand])
        next = {closed.operand, closed.number + 1, 0};
    } else if (token.is_free_name()) {
      const std::size_t operand = std::find(names.begin(), names.end(), token.text) - names.begin();
      if (operand == names.size()) continue;
      const std::uint64_t bit = std::uint64_t{1} << operand;
      (innermost.inside ? result.found[*innermost.inside].mentions : outside) |= bit;
      if (subscripts[operand] != 0) next = {operand, 0, 0};
    }
  }
  for (const Subscript& subscript : result.found) {
    result.only_inside |= subscript.mentions & ~outside;
    result.also_outside |= subscript.mentions & outside;
  }
  return result;
}

}  // namespace kgen::codegen
