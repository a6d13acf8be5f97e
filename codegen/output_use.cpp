#include "codegen/output_use.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/tokens.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

// Whether a name after this token is being declared, as in `float y`.
bool starts_declaration(const Token& token) noexcept {
  return token.kind == Token::Kind::Name && !token.in_directive && token.text != "else" &&
         token.text != "do" && token.text != "return" && token.text != "and" &&
         token.text != "or" && token.text != "not";
}

// The first use of an output that is surely a read, or null. An output may be handed to a macro or
// a template of the preamble, and a local may hide it; those cases are left to the compiler.
const Token* first_read(const std::vector<Token>& tokens, std::string_view output,
                        bool has_helpers) {
  const auto text_at = [&tokens](std::size_t i) {
    return i < tokens.size() ? tokens[i].text : std::string_view();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is_free_name() || tokens[i].text != output || tokens[i].in_directive) continue;
    const std::string_view before = i > 0 ? text_at(i - 1) : "";
    const std::string_view after = text_at(i + 1);
    if (i > 0 && starts_declaration(tokens[i - 1])) return nullptr;
    if (after == "=" || before == "::" || after == "::") continue;
    const bool is_argument = (before == "(" || before == ",") && (after == ")" || after == ",");
    if (!is_argument || !has_helpers) return &tokens[i];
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
  fail<CompileError>(
      "expression:{}:{}: error: '{}' is an output, and outputs are write-only: they can be "
      "assigned "
      "but not read or updated. Use a local for a value that you need again; to update in place, "
      "pass the same view as an input too\n  {}\n  {}^",
      std::count(before.begin(), before.end(), '\n') + 1, column + 1, name, line,
      std::string(shown, ' '));
}

}  // namespace

void check_outputs_are_only_assigned(const Operation& operation) {
  const std::vector<Token> tokens = tokenize(operation.expression);
  const bool has_helpers = !operation.options.preamble.empty() || !macros_of(tokens).empty();
  for (const std::string& output : operation.outputs) {
    if (const Token* read = first_read(tokens, output, has_helpers)) {
      fail_at(operation.expression, read->text);
    }
  }
}

}  // namespace kgen::codegen
