// Finds the reductions in an expression, and sorts them into passes over a row.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

inline constexpr std::size_t kMaxReductions = 64;

struct ReductionFunction {
  std::string_view name;
  std::string_view reducer;  ///< Its type in templates/numeric/reducers.cuh.
  bool needs_elements;       ///< It has no result for an empty row.
};

struct ReductionCall {
  const ReductionFunction* function;
  std::size_t offset;  ///< Of its name in the expression.
  int pass;            ///< The first after all those whose results its argument may depend on.
  /// If it is its pass's last, and other statements follow: where its own ends. Else 0.
  std::size_t stop_offset = 0;
};

struct Reductions {
  std::vector<ReductionCall> calls;  ///< In the order of the text.
  int pass_count = 0;
  bool has_user_function = false;  ///< It calls `reduce`.
  bool has_loop = false;

  bool empty() const noexcept { return calls.empty(); }

  /// No reduction's partial result is larger than this.
  std::size_t state_bytes() const noexcept { return has_user_function ? 64 : 32; }
};

/// The expression with a number in front of each reduction's name, as in `kgen_0_sum(x)`, and
/// with `kgen_0_()` where its pass stops.
std::string with_numbered_calls(std::string_view expression, const Reductions& reductions);

/// A line of such a text without the numbers. `column` moves with its character.
std::string without_call_numbers(std::string_view line, std::size_t& column);

/// Throws InvalidArgument for a reduction that some elements might skip or repeat: one in a branch,
/// loop, lambda, helper or macro. `expression` has the tokens of `text`.
Reductions find_reductions(std::string_view text, const std::vector<Token>& expression,
                           const std::vector<Token>& preamble,
                           std::span<const std::string> operands);

}  // namespace kgen::codegen
