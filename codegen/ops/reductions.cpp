#include "codegen/ops/reductions.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <utility>

#include "codegen/ops/mentions.hpp"
#include "codegen/ops/passes.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

constexpr auto kFunctions = std::to_array<ReductionFunction>({
    {"all", "All", false},
    {"amax", "Largest", true},
    {"amin", "Smallest", true},
    {"any", "Any", false},
    {"argmax", "ArgLargest", true},
    {"argmin", "ArgSmallest", true},
    {"mean", "Mean", false},
    {"prod", "Product", false},
    {"reduce", "Reduce", false},
    {"sum", "Sum", false},
    {"var", "Variance", false},
});

[[noreturn]] void refuse(std::string_view name, std::string_view where) {
  fail(
      "the reduction {0}() is {1}, but every element of a row must reach it exactly once; compute "
      "it first, as in `const auto t = {0}(...);`, and use that there",
      name, where);
}

/// Follows the control flow of statements, token by token, to tell whether a token is always
/// reached exactly once.
class ControlFlow {
 public:
  explicit ControlFlow(const UserNames& names) : names_(names) {}

  /// Why the token after the last one given may be skipped or repeated; empty if it cannot be.
  std::string_view doubt() const noexcept {
    const Scope& scope = scopes_.back();
    for (const std::string_view why : {scope.inherited, scope.statement, scope.operand, jump_}) {
      if (!why.empty()) return why;
    }
    return conditional_directives_ > 0 ? kBranch : "";
  }

  void take(const std::vector<Token>& tokens, std::size_t i) {
    const std::string_view text = tokens[i].text;
    const std::string_view before = text_at(tokens, i - 1);
    Scope& scope = scopes_.back();
    if (tokens[i].in_directive) {
      if (before == "#")
        conditional_directives_ += int{text.starts_with("if")} - int{text == "endif"};
    } else if (is_one_of(text, {"(", "[", "{"})) {
      open(tokens, i);
    } else if (is_one_of(text, {")", "]", "}"})) {
      close();
    } else if (text == ";") {
      scope = {.inherited = scope.inherited,
               .controls = scope.controls,
               .is_body = scope.is_body,
               .in_function = scope.in_function};
    } else if (text == "?" || (text == ":" && scope.open_conditions > 0)) {
      scope.open_conditions += text == "?" ? 1 : -1;
      scope.operand = kBranch;
    } else if (text == "," && scope.open_conditions == 0) {
      scope.operand = {};
    } else if (is_one_of(text, {"and", "or"}) || (is_one_of(text, {"&", "|"}) && before == text &&
                                                  text_at(tokens, i - 2) != "auto")) {
      scope.operand = "after && or ||, which is a branch";
    } else if (text == "else" || text == "do") {
      scope.statement = text == "do" ? kLoop : kBranch;
    } else if (names_.branching_macros.contains(text)) {
      scope.statement = "after a macro with a branch or loop";
    } else if (is_one_of(text, {"struct", "class", "union"})) {
      scope.function_follows = true;
    } else if (text == "return" && !scope.in_function) {
      jump_ = "after a return, which is a branch";
    }
  }

 private:
  static constexpr std::string_view kBranch = "inside a branch";
  static constexpr std::string_view kLoop = "inside a loop";

  struct Scope {
    std::string_view inherited{};
    std::string_view controls{};  // What the statement after this bracket is inside.
    bool is_body = false;         // It is the whole of a controlled statement.
    bool in_function = false;
    std::string_view statement{};  // Holds until the statement ends.
    std::string_view operand{};    // Holds until the next comma.
    int open_conditions = 0;
    bool function_follows = false;  // The next `{` starts a lambda or a class.
  };

  void open(const std::vector<Token>& tokens, std::size_t i) {
    const std::string_view text = tokens[i].text;
    const std::string_view before = text_at(tokens, i - 1);
    Scope& outer = scopes_.back();
    Scope inner{.inherited = doubt(), .in_function = outer.in_function};
    if (text == "(" && is_one_of(before, {"for", "while"}))
      inner.inherited = inner.controls = kLoop;
    if (text == "(" && is_one_of(before, {"if", "constexpr", "switch"})) inner.controls = kBranch;
    if (text == "(" && names_.macros.contains(before)) inner.inherited = "an argument of a macro";
    if (text == "[" && !ends_operand(tokens, i - 1) && text_at(tokens, i + 1) != "[" &&
        before != "[") {
      outer.function_follows = true;
    }
    if (text == "{" && std::exchange(outer.function_follows, false)) {
      inner.inherited = "inside a lambda or helper";
      inner.in_function = true;
    } else if (text == "{") {
      inner.is_body = is_one_of(before, {")", "else", "do"});
    }
    scopes_.push_back(inner);
  }

  void close() {
    if (scopes_.size() == 1) return;
    const Scope inner = scopes_.back();
    scopes_.pop_back();
    if (!inner.controls.empty()) scopes_.back().statement = inner.controls;
    if (inner.is_body) scopes_.back().statement = {};
  }

  const UserNames& names_;
  std::vector<Scope> scopes_{1};
  std::string_view jump_;
  int conditional_directives_ = 0;
};

}  // namespace

Reductions find_reductions(std::string_view text, const std::vector<Token>& expression,
                           const std::vector<Token>& preamble,
                           std::span<const std::string> operands) {
  std::map<std::size_t, const ReductionFunction*> called;  // By token.
  for (const ReductionFunction& function : kFunctions) {
    const PreambleUse use = use_in_preamble(preamble, function.name);
    if (use.calls_undeclared) refuse(function.name, "inside a helper or macro of the preamble");
    if (use.declares) continue;
    const bool is_operand =
        std::find(operands.begin(), operands.end(), function.name) != operands.end();
    for (const std::size_t i : unhidden_calls(expression, function.name, is_operand))
      called[i] = &function;
  }
  Reductions found;
  if (called.empty()) return found;

  const UserNames names(expression, preamble, operands);
  std::vector<bool> is_reduction(expression.size());
  const bool has_goto = std::any_of(expression.begin(), expression.end(),
                                    [](const Token& token) { return token.text == "goto"; });
  ControlFlow flow(names);
  for (std::size_t i = 0; i < expression.size(); flow.take(expression, i++)) {
    const Token& token = expression[i];
    const auto call = called.find(i);
    if (call == called.end()) continue;
    if (token.in_directive) refuse(token.text, "inside a macro");
    if (has_goto) refuse(token.text, "in an expression with a goto, which is a branch or loop");
    if (!flow.doubt().empty()) refuse(token.text, flow.doubt());
    if (found.calls.size() == kMaxReductions)
      fail("the expression is over the limit of {} reductions", kMaxReductions);
    is_reduction[i] = true;
    found.calls.push_back(
        {call->second, static_cast<std::size_t>(token.text.data() - text.data()), 0});
    found.has_user_function |= token.text == "reduce";
  }

  found.has_loop = !names.unbounded_functions.empty();
  for (const auto* tokens : {&expression, &preamble}) {
    for (const Token& token : *tokens)
      found.has_loop |= is_one_of(token.text, {"for", "while", "goto"});
  }
  const std::vector<Placement> placements = assign_passes(expression, is_reduction, names);
  std::bitset<kMaxReductions> has_stop;
  for (std::size_t i = placements.size(); i-- > 0;) {
    const auto [pass, statement_end] = placements[i];
    found.calls[i].pass = pass;
    found.pass_count = std::max(found.pass_count, pass + 1);
    if (!has_stop[pass] && statement_end != nullptr)
      found.calls[i].stop_offset = static_cast<std::size_t>(statement_end - text.data());
    has_stop[pass] = true;
  }
  return found;
}

std::string with_numbered_calls(std::string_view expression, const Reductions& reductions) {
  std::map<std::size_t, std::string, std::greater<>> insertions;
  for (std::size_t i = 0; i < reductions.calls.size(); ++i) {
    const ReductionCall& call = reductions.calls[i];
    insertions[call.offset] += fmt::format("kgen_{}_", i);
    if (call.stop_offset != 0) insertions[call.stop_offset] += fmt::format("kgen_{}_()", i);
  }
  std::string text(expression);
  for (const auto& [offset, inserted] : insertions) text.insert(offset, inserted);
  return text;
}

std::string without_call_numbers(std::string_view line, std::size_t& column) {
  constexpr std::string_view kStart = "kgen_";
  std::string text(line);
  for (std::size_t at = text.size();
       at > 0 && (at = text.rfind(kStart, at - 1)) != std::string::npos;) {
    std::size_t end = text.find_first_not_of("0123456789", at + kStart.size());
    if (end == at + kStart.size() || end == std::string::npos || text[end] != '_') continue;
    if (text.compare(end, 3, "_()") == 0) end += 2;
    text.erase(at, end + 1 - at);
    if (column > at) column = std::max(column, end + 2) - (end + 1 - at);
  }
  return text;
}

}  // namespace kgen::codegen
