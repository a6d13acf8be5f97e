#include "codegen/ops/mentions.hpp"

#include <cstdint>

namespace kgen::codegen {
namespace {

/// Whether the token at `i` is the name in a call, as opposed to a declaration or any other use.
bool is_call(const std::vector<Token>& tokens, std::size_t i) {
  const std::string_view before = text_at(tokens, i - 1);
  const bool follows_type = i > 0 && tokens[i - 1].kind == Token::Kind::Name &&
                            text_at(tokens, i - 2) != "define" &&
                            !is_one_of(before, {"return", "else", "do", "and", "or", "not"});
  return text_at(tokens, i + 1) == "(" && before != "::" &&
         (!follows_type || tokens[i - 1].in_directive != tokens[i].in_directive);
}

}  // namespace

Mentions::Mentions(std::string_view text) : tokens_(tokenize(text)) {
  bool joins_tokens = false;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const Token& token = tokens_[i];
    const auto follows = [&](std::string_view first, std::string_view second) {
      return i >= 2 && tokens_[i - 2].text == first && tokens_[i - 1].text == second;
    };
    // Besides `##`, a backslash at the end of a line can split a name in two.
    const std::string_view rest =
        text.substr(static_cast<std::size_t>(token.text.data() - text.data()));
    joins_tokens =
        joins_tokens || rest.starts_with("##") || rest.starts_with("%:%:") ||
        (token.kind == Token::Kind::Name && rest.substr(token.text.size()).starts_with('\\'));
    if (token.kind != Token::Kind::Name) continue;
    defines_macros_ =
        defines_macros_ || (follows("#", "define") && !token.text.starts_with("kgen_"));
    if (token.is_member) {
      members_.insert(token.text);
    } else {
      (follows("kgen", "::") ? qualified_ : unqualified_).insert(token.text);
    }
  }
  if (!joins_tokens) return;
  for (const Token& token : tokens_) pieces_.insert(token.text);
}

bool Mentions::unqualified(std::string_view name) const {
  return unqualified_.contains(name) || can_paste(name);
}

bool Mentions::name(std::string_view name) const {
  return qualified_.contains(name) || unqualified(name);
}

bool Mentions::member(std::string_view name) const {
  return members_.contains(name);
}

bool Mentions::followed_by(std::string_view name, std::string_view next) const {
  if (!unqualified(name)) return false;
  if (defines_macros_ || !pieces_.empty()) return true;
  for (std::size_t i = 0; i + 1 < tokens_.size(); ++i) {
    if (tokens_[i].text != name || tokens_[i].is_member) continue;
    const std::string_view before = i > 0 ? tokens_[i - 1].text : "";
    if (tokens_[i + 1].text == next || before == "::" || before == "namespace") return true;
  }
  return false;
}

bool Mentions::can_paste(std::string_view name) const {
  if (pieces_.empty()) return false;
  // reached[n]: the first n characters are a sequence of pieces.
  std::vector<bool> reached(name.size() + 1);
  reached[0] = true;
  for (std::size_t start = 0; start < name.size(); ++start) {
    for (std::size_t end = start + 1; reached[start] && end <= name.size(); ++end) {
      if (pieces_.contains(name.substr(start, end - start))) reached[end] = true;
    }
  }
  return reached.back();
}

PreambleUse use_in_preamble(const std::vector<Token>& preamble, std::string_view name) {
  enum class Scope : std::uint8_t { Global, GlobalParentheses, Class, Local };
  std::vector<Scope> open{Scope::Global};
  Scope next_brace = Scope::Local;
  PreambleUse use;
  bool is_called = false;
  bool is_local = false;
  for (std::size_t i = 0; i < preamble.size(); ++i) {
    const Token& token = preamble[i];
    const std::string_view before = text_at(preamble, i - 1);
    const Scope scope = token.in_directive ? Scope::Local : open.back();
    if (token.is_free_name() && token.text == name) {
      // Such a word alone is a macro's argument, as in `DEFINE_OPERATOR(sum, +)`.
      const bool is_argument = scope == Scope::GlobalParentheses && is_one_of(before, {"(", ","}) &&
                               is_one_of(text_at(preamble, i + 1), {")", ","});
      const bool calls = scope != Scope::Class && is_call(preamble, i);
      use.declares |= scope == Scope::Global || is_argument || before == "define";
      use.calls_in_macro |= calls && token.in_directive;
      (calls ? is_called : is_local) = true;
    }
    if (token.in_directive) continue;
    if (token.text == "{") open.push_back(next_brace);
    if (token.text == "(")
      open.push_back(scope == Scope::Global ? Scope::GlobalParentheses : Scope::Local);
    if (is_one_of(token.text, {"}", ")"}) && open.size() > 1) open.pop_back();
    if (is_one_of(token.text, {"{", "(", ";"})) next_brace = Scope::Local;
    if (is_one_of(token.text, {"namespace", "extern"})) next_brace = Scope::Global;
    if (is_one_of(token.text, {"struct", "class", "union"})) next_brace = Scope::Class;
  }
  use.calls_undeclared = is_called && !is_local && !use.declares;
  return use;
}

std::vector<std::size_t> unhidden_calls(const std::vector<Token>& expression, std::string_view name,
                                        bool is_operand) {
  enum class Meaning : std::uint8_t { Function, BeingDeclared, Value, Hidden };
  std::vector<Meaning> blocks{is_operand ? Meaning::Value : Meaning::Function};
  std::vector<std::size_t> calls;
  int parentheses = 0;
  int parentheses_at_declaration = 0;
  for (std::size_t i = 0; i < expression.size(); ++i) {
    const Token& token = expression[i];
    Meaning& meaning = blocks.back();
    const bool is_being_declared = meaning == Meaning::BeingDeclared;
    if (token.is_free_name() && token.text == name) {
      const std::string_view before = text_at(expression, i - 1);
      if (before == "define") break;
      if (meaning == Meaning::Hidden) continue;
      if (is_call(expression, i)) {
        calls.push_back(i);
        if (is_being_declared) meaning = Meaning::Value;
      } else if (text_at(expression, i + 1) == "(") {
        // It declares a function, unless it calls another namespace's.
        if (before != "::") meaning = Meaning::Hidden;
      } else if (meaning == Meaning::Function) {
        meaning = Meaning::BeingDeclared;
        parentheses_at_declaration = parentheses;
      }
    } else if (token.in_directive) {
      continue;
    } else if (token.text == "{") {
      // A parameter belongs to the block after its list.
      if (is_being_declared && parentheses_at_declaration > parentheses)
        meaning = Meaning::Function;
      blocks.push_back(is_being_declared ? Meaning::Hidden : Meaning{meaning});
    } else if (token.text == "}" && blocks.size() > 1) {
      blocks.pop_back();
    } else if (token.text == ";" && is_being_declared) {
      meaning = Meaning::Hidden;
    } else {
      parentheses += int{token.text == "("} - int{token.text == ")"};
    }
  }
  return calls;
}

}  // namespace kgen::codegen
