#include "codegen/ops/mentions.hpp"

namespace kgen::codegen {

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

}  // namespace kgen::codegen
