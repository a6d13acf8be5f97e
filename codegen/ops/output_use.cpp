#include "codegen/ops/output_use.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "codegen/ops/lexer.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

// Whether a name after this token is being declared, as in `float y`.
bool starts_declaration(const Token& token) noexcept {
  return token.kind == Token::Kind::Name && !token.in_directive && token.text != "else" &&
         token.text != "do" && token.text != "return" && token.text != "and" &&
         token.text != "or" && token.text != "not";
}

// The name of the function whose argument list holds the token at `i`, or nothing.
std::string_view callee_of(const std::vector<Token>& tokens, std::size_t i) noexcept {
  for (int depth = 0; i > 1 && tokens[--i].text != ";";) {
    if (tokens[i].text == ")") ++depth;
    if (tokens[i].text == "(" && depth-- == 0) return tokens[i - 1].text;
  }
  return {};
}

// Whether the token at `i` is in parentheses that are assigned to, as in `(c ? y : z) = x`.
bool is_in_target(const std::vector<Token>& tokens, std::size_t i) noexcept {
  for (int depth = 0; ++i + 1 < tokens.size() && tokens[i].text != ";";) {
    if (tokens[i].text == "(") ++depth;
    if (tokens[i].text == ")" && --depth < 0 && tokens[i + 1].text == "=") return true;
  }
  return false;
}

// The first use of an output that is surely a read, or null. An output may be handed to one of the
// user's own macros, lambdas or templates, and a local may hide it; those cases are left to the
// compiler.
const Token* first_read(const std::vector<Token>& tokens, std::string_view output,
                        const std::unordered_set<std::string_view>& helpers) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is_free_name() || tokens[i].text != output || tokens[i].in_directive) continue;
    const std::string_view before = i > 0 ? tokens[i - 1].text : "";
    const std::string_view after = i + 1 < tokens.size() ? tokens[i + 1].text : "";
    if (i > 0 && starts_declaration(tokens[i - 1])) return nullptr;
    if (after == "=" || before == "::" || after == "::") continue;
    if (is_in_target(tokens, i)) return nullptr;
    const bool is_argument = (before == "(" || before == ",") && (after == ")" || after == ",");
    return is_argument && helpers.contains(callee_of(tokens, i)) ? nullptr : &tokens[i];
  }
  return nullptr;
}

[[noreturn]] void fail_at(std::string_view expression, std::string_view name) {
  constexpr std::size_t kContext = 60;
  const auto at = static_cast<std::size_t>(name.data() - expression.data());
  const std::string_view before = expression.substr(0, at);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t column = at - line_start;
  const std::size_t shown = std::min(column, kContext);
  std::string line(expression.substr(at - shown, shown + kContext));
  line.resize(std::min(line.size(), line.find('\n')));
  std::replace(line.begin(), line.end(), '\t', ' ');
  fail<CompileError>("expression:{}:{}: error: '{}' is an output, and {}\n  {}\n  {}^",
                     std::count(before.begin(), before.end(), '\n') + 1, column + 1, name,
                     kOutputsAreWriteOnly, line, std::string(shown, ' '));
}

}  // namespace

void check_outputs_are_only_assigned(const Operation& operation) {
  const std::vector<Token> tokens = tokenize(operation.expression);
  std::unordered_set<std::string_view> helpers;
  // A call such as `store<2>(y)` has `>` where its name would be.
  if (!operation.options.preamble.empty()) helpers.insert(">");
  for (const std::string_view macro : macros_of(tokens)) helpers.insert(macro);
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].text == "[" && tokens[i - 1].text == "=") helpers.insert(tokens[i - 2].text);
  }
  for (const Token& token : tokenize(operation.options.preamble)) {
    if (token.kind == Token::Kind::Name) helpers.insert(token.text);
  }
  for (const std::string& output : operation.outputs) {
    if (const Token* read = first_read(tokens, output, helpers)) {
      fail_at(operation.expression, read->text);
    }
  }
}

}  // namespace kgen::codegen
