#include "codegen/ops/analysis.hpp"

#include <algorithm>
#include <set>

#include "codegen/ops/builtins.hpp"
#include "codegen/ops/cuda_names.hpp"
#include "codegen/ops/lexer.hpp"
#include "codegen/ops/mentions.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

/// The names in `#define` and `#undef` lines.
std::vector<std::string> macros_of(const std::vector<Token>& tokens) {
  std::set<std::string_view> macros;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].in_directive && tokens[i].kind == Token::Kind::Name &&
        tokens[i - 2].text == "#" &&
        (tokens[i - 1].text == "define" || tokens[i - 1].text == "undef")) {
      macros.insert(tokens[i].text);
    }
  }
  return {macros.begin(), macros.end()};
}

/// Whether `name` is given a value outside all brackets. kgen's own `index` and `coord` are
/// constants, so it must then be the user's local.
bool has_outer_local(const std::vector<Token>& tokens, std::string_view name) noexcept {
  int depth = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].in_directive) continue;
    const std::string_view text = tokens[i].text;
    const std::string_view next = tokens[i + 1].text;
    depth += bracket_depth_change(text);
    if (depth == 0 && tokens[i].is_free_name() && text == name && (next == "=" || next == "{")) {
      return true;
    }
  }
  return false;
}

/// Whether the code calls `extent`, and has no operand, local or helper of that name.
bool calls_extent(const std::vector<Token>& expression, const std::vector<Token>& preamble,
                  std::span<const std::string> operands) {
  constexpr std::string_view kName = "extent";
  if (std::find(operands.begin(), operands.end(), kName) != operands.end()) return false;
  const PreambleUse use = use_in_preamble(preamble, kName);
  if (use.declares || has_outer_local(expression, kName)) return false;
  return use.calls_in_macro || !unhidden_calls(expression, kName, false).empty();
}

/// The last `;` may be left out, and must not be added inside a comment or a directive.
std::string_view terminator_of(std::string_view expression, const std::vector<Token>& tokens) {
  if (tokens.empty() || (tokens.back().text == ";" && !tokens.back().in_directive)) return "";
  const Token& last = tokens.back();
  const bool ends_in_code =
      !last.in_directive && last.text != "\\" && last.text.end() == expression.end();
  return ends_in_code ? ";" : "\n\n;";
}

bool is_float_literal(const Token& token) {
  if (token.kind != Token::Kind::Literal) return token.text == "M_PI";
  const std::string text = lower_case(token.text);
  return !text.ends_with('"') && !text.ends_with('\'') &&
         text.find_first_of(text.starts_with("0x") ? "p" : ".e") != std::string::npos;
}

bool is_double_literal(const Token& token) {
  return is_float_literal(token) && !token.text.ends_with('f') && !token.text.ends_with('F');
}

/// Such as `sqrt` or `sqrtf`, which give a float even for an integer.
bool is_float_function(std::string_view name) noexcept {
  return std::any_of(builtins().begin(), builtins().end(), [name](const Builtin& builtin) {
    return builtin.rule == ResultRule::Floating && name.starts_with(builtin.name) &&
           (name == builtin.name || name.substr(builtin.name.size()) == "f");
  });
}

void note_library_names(const Mentions& mentions, Analysis& analysis) {
  analysis.reads_signs =
      mentions.name("signbit") || mentions.name("copysign") || mentions.name("copysignf");
  analysis.uses_own_extents = mentions.member("extent") || mentions.name("extent");
  analysis.reads_bits = mentions.name("bits_of");
  const bool draws_floats =
      mentions.followed_by("uniform", "(") || mentions.followed_by("normal", "(");
  analysis.mentions_floats |= draws_floats;
  analysis.uses_random = draws_floats || mentions.name("random_bits");
  analysis.uses_complex_members = mentions.followed_by("complex", "<") ||
                                  mentions.name("value_type") || mentions.member("real") ||
                                  mentions.member("imag") || mentions.member("x") ||
                                  mentions.member("y");
  for (const std::string_view name : synchronizing_functions()) {
    if (mentions.name(name)) analysis.barriers.push_back(name);
  }
}

}  // namespace

Analysis analyse(std::string_view expression, std::string_view preamble,
                 std::span<const std::string> operands, std::span<const std::uint8_t> subscripts) {
  const std::vector<Token> statements = tokenize(expression);
  const std::vector<Token> helpers = tokenize(preamble);
  // The preamble's functions cannot see these names, but its macros can carry them in.
  const auto uses = [&](std::string_view name) {
    const auto is_it = [name](const Token& t) { return t.is_free_name() && t.text == name; };
    const auto is_in_macro = [&](const Token& t) { return t.in_directive && is_it(t); };
    return !has_outer_local(statements, name) &&
           (std::any_of(statements.begin(), statements.end(), is_it) ||
            std::any_of(helpers.begin(), helpers.end(), is_in_macro));
  };

  Analysis analysis;
  analysis.uses_coord = uses("coord");
  analysis.uses_index = analysis.uses_coord || uses("index");
  analysis.uses_extent = calls_extent(statements, helpers, operands);
  analysis.has_checks = analysis.needs_shape() || uses("kgen_check");
  const bool is_indexed =
      std::any_of(subscripts.begin(), subscripts.end(), [](std::uint8_t n) { return n != 0; });
  analysis.can_fail = analysis.has_checks || is_indexed;
  if (is_indexed) analysis.subscripts = find_subscripts(statements, operands, subscripts);
  analysis.declares_index = has_outer_local(statements, "index");
  analysis.terminator = terminator_of(expression, statements);
  analysis.preamble_macros = macros_of(helpers);
  analysis.expression_macros = macros_of(statements);
  std::set<std::string_view> names;
  for (const auto* tokens : {&statements, &helpers}) {
    std::string_view previous;
    for (const Token& token : *tokens) {
      if (token.is_free_name()) names.insert(token.text);
      analysis.pastes_tokens |= previous == "#" && token.text == "#";
      analysis.mentions_floats |= is_float_literal(token) || token.text == "float" ||
                                  token.text == "double" ||
                                  (token.text == "(" && is_float_function(previous));
      previous = token.text;
      if (analysis.double_literal.empty() && is_double_literal(token)) {
        analysis.double_literal = token.text;
      }
    }
  }
  analysis.names = {names.begin(), names.end()};
  note_library_names(Mentions(std::string(preamble) + "\n\n" + std::string(expression)), analysis);
  analysis.work = count_work(statements, helpers);
  analysis.reductions = find_reductions(expression, statements, helpers, operands);
  for (const ReductionCall& call : analysis.reductions.calls)
    analysis.mentions_floats |= is_one_of(call.function->name, {"mean", "var"});
  return analysis;
}

}  // namespace kgen::codegen
