// A value's level is the number of passes that must end before it is known: 0 for an input, and one
// more than its argument's for a reduction. A reduction's pass is its argument's level.
//
// In a plain statement, each `name = value` raises the name to the value's level. Any other
// statement raises every variable that it mentions to the highest level in it. If the text has
// aliases, all variables share one level. Operands and constants never change theirs.
#include "codegen/ops/passes.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

using TokenList = std::vector<Token>;

bool is_number_type(std::string_view name) {
  return is_one_of(name, {"float", "double", "int", "long", "short", "unsigned", "signed"}) ||
         std::any_of(kDtypes.begin(), kDtypes.end(),
                     [name](const DtypeInfo& dtype) { return dtype.name == name; });
}

bool is_control(std::string_view name) {
  return is_one_of(name, {"if", "else", "for", "while", "do", "switch", "return", "asm"});
}

bool is_kind(const TokenList& tokens, std::size_t i, Token::Kind kind) {
  return i < tokens.size() && tokens[i].kind == kind;
}

/// Whether the `&` at `i` may take an address, or declare a reference that can write or be kept.
bool may_refer(const TokenList& tokens, std::size_t i, const UserNames& names) {
  const std::string_view before = text_at(tokens, i - 1);
  if (before == "&" || text_at(tokens, i + 1) == "=") return false;
  if (text_at(tokens, i + 1) == "&") {
    return is_one_of(before, {"auto", "char", "const", ">"}) || is_number_type(before) ||
           names.types.contains(before);
  }
  const bool is_const_parameter =
      text_at(tokens, i - 2) == "const" && is_one_of(text_at(tokens, i + 2), {",", ")"});
  return !is_const_parameter && !is_kind(tokens, i - 1, Token::Kind::Literal) &&
         !is_kind(tokens, i + 1, Token::Kind::Literal);
}

bool makes_alias(const TokenList& tokens, std::size_t i, const UserNames& names,
                 bool sees_operands) {
  const std::string_view text = tokens[i].text;
  const std::string_view before = text_at(tokens, i - 1);
  const bool follows_operand = sees_operands && names.operands.contains(before);
  if (text == "&") return !follows_operand && may_refer(tokens, i, names);
  // An array becomes a pointer with no `&`.
  if (text == "[") return !follows_operand && before != "]" && ends_operand(tokens, i - 1);
  return is_one_of(text, {"this", "operator", "decltype", "typedef", "bitand", "swap"}) ||
         text.ends_with("addressof");
}

/// Reads the `#define` whose name is at `i`.
void add_macro(const TokenList& tokens, std::size_t i, UserNames& names) {
  const std::string_view name = tokens[i].text;
  while (++i < tokens.size() && tokens[i].in_directive && !tokens[i].starts_line) {
    const std::string_view text = tokens[i].text;
    if (tokens[i].kind == Token::Kind::Literal || is_one_of(text, {"(", ")", "+", "-", "*", "/"}))
      continue;
    names.macros.insert(name);
    if ((is_control(text) && text != "return" && text != "asm") ||
        names.branching_macros.contains(text))
      names.branching_macros.insert(name);
  }
}

/// Whether the token starts a loop, other than a `for` with `++` or `--`, or names a function with
/// one.
bool is_unbounded(const TokenList& tokens, std::size_t i, const UserNames& names) {
  if (tokens[i].text != "for")
    return is_one_of(tokens[i].text, {"while", "do", "goto"}) ||
           names.unbounded_functions.contains(tokens[i].text);
  for (int depth = 0; ++i < tokens.size() && tokens[i].text != "for";) {
    if (is_one_of(tokens[i].text, {"+", "-"}) && text_at(tokens, i + 1) == tokens[i].text)
      return false;
    depth += bracket_depth_change(tokens[i].text);
    if (depth <= 0) break;
  }
  return true;
}

/// A body belongs to the name before the first `(` or `=` of its statement. A function that calls
/// itself counts as a loop.
void add_unbounded_functions(const TokenList& tokens, UserNames& names) {
  std::vector<std::string_view> owners;
  std::unordered_map<std::string_view, int> open_bodies;
  std::string_view name;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (tokens[i].in_directive) continue;
    const bool recurses = tokens[i].is_free_name() && text_at(tokens, i + 1) == "(" &&
                          text_at(tokens, i - 1) != "::" && !is_control(text) &&
                          open_bodies[text] > 0;
    // An owner that is marked is cleared, so that each is marked once.
    if (recurses || is_unbounded(tokens, i, names)) {
      for (auto owner = owners.rbegin(); owner != owners.rend() && !owner->empty(); ++owner) {
        if (!is_control(*owner) && *owner != ";") names.unbounded_functions.insert(*owner);
        --open_bodies[std::exchange(*owner, {})];
      }
    }
    if (name.empty() && is_one_of(text_at(tokens, i + 1), {"(", "="}) && tokens[i].is_free_name() &&
        !text.starts_with("__"))
      name = text;
    if (text == "{") ++open_bodies[owners.emplace_back(name.empty() ? ";" : name)];
    if (text == "}" && !owners.empty()) {
      --open_bodies[owners.back()];
      owners.pop_back();
    }
    if (text == "{" || text == "}" || (text == ";" && name != "for")) name = {};
  }
}

/// The index of the `}` that closes the first `{` from `i` on.
std::size_t end_of_body(const TokenList& tokens, std::size_t i) {
  for (int depth = 0; i < tokens.size(); ++i) {
    depth += bracket_depth_change(tokens[i].text);
    if (depth <= 0 && tokens[i].text == "}") break;
  }
  return i;
}

[[noreturn]] void refuse_loop() {
  fail(
      "a loop or recursion uses a reduction of its own statement, and might never end before that "
      "is known; "
      "compute it first, outside all braces, as in `const auto t = sum(...);`");
}

class Levels {
 public:
  /// Leaves out what cannot touch a local: directives, classes and lambdas that capture nothing. A
  /// `const` under `#if` goes too, since another branch may lack it.
  Levels(const TokenList& tokens, const std::vector<bool>& is_reduction, const UserNames& names)
      : names_(names) {
    int conditionals = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view now = tokens[i].text;
      const std::string_view next = text_at(tokens, i + 1);
      if (tokens[i].in_directive) {
        if (now == "#") conditionals += int{next.starts_with("if")} - int{next == "endif"};
      } else if ((now == "[" && next == "]" && !ends_operand(tokens, i - 1)) ||
                 (now == "{" && is_one_of(text_at(tokens, i - 2), {"struct", "class", "union"}) &&
                  names.types.contains(text_at(tokens, i - 1)))) {
        // A reduction is never inside, unless the brackets do not match.
        const std::size_t last = std::min(end_of_body(tokens, i), tokens.size() - 1);
        while (i < last && !is_reduction[i + 1]) ++i;
      } else if (conditionals == 0 || !is_one_of(now, {"const", "constexpr"})) {
        tokens_.push_back(tokens[i]);
        is_reduction_.push_back(is_reduction[i]);
      }
    }
  }

  std::vector<Placement> assign() && {
    std::size_t begin = 0;
    int depth = 0;
    int open_dos = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      depth += bracket_depth_change(text(i));
      if (depth == 0)
        open_dos = std::max(open_dos + int{text(i) == "do"} - int{text(i) == "while"}, 0);
      const bool ends_block =
          text(i) == "}" && is_control(text(begin)) && is_kind(tokens_, i + 1, Token::Kind::Name);
      const bool ends = (text(i) == ";" || ends_block) && depth == 0 &&
                        !is_one_of(text(i + 1), {"else", "and", "or"}) &&
                        !(text(i + 1) == "while" && open_dos > 0);
      if (ends || i + 1 == tokens_.size()) take_statement(std::exchange(begin, i + 1), i + 1);
    }
    return std::move(passes_);
  }

 private:
  struct Local {
    int level = 0;
    bool is_constant = false;
  };

  struct Statement {
    std::vector<std::size_t> targets{};  // Each `a` of `T a = ..., a = ...` or `a += ...`.
    bool is_plain = true;
    bool has_unbounded_loop = false;
    bool has_scopes = false;  // A name inside may hide an operand or a constant.
  };

  std::string_view text(std::size_t i) const { return text_at(tokens_, i); }
  bool is_name(std::size_t i) const { return i < tokens_.size() && tokens_[i].is_free_name(); }

  bool is_variable(std::size_t i) const {
    const auto found = locals_.find(text(i));
    return is_name(i) && found != locals_.end() && !found->second.is_constant;
  }

  int& level_of(Local& local) {
    return names_.has_aliases && !local.is_constant ? shared_level_ : local.level;
  }

  /// Whether the token at `i` may change a variable, or decide whether that happens.
  bool has_effect(std::size_t i) const {
    const std::string_view now = text(i);
    if (now == "=") return !is_one_of(text(i - 1), {"<", ">", "!"}) || text(i - 2) == text(i - 1);
    if (now == "+" || now == "-") return text(i + 1) == now;
    if (tokens_[i].is_member) {
      return !names_.operands.contains(text(i - 2)) &&
             (is_one_of(text(i + 1), {"(", "<"}) || now == "template");
    }
    return is_control(now) || names_.macros.contains(now) ||
           (is_variable(i) && (text(i + 1) == "(" || names_.has_aliases));
  }

  Statement survey(std::size_t begin, std::size_t end) const {
    Statement statement;
    std::size_t head = begin;  // Past the type, if there is one, and the first name.
    while (head < end && (is_name(head) || is_one_of(text(head), {"::", "<", ">"}))) ++head;
    const bool is_compound = head == begin + 1 && is_one_of(text(head), {"+", "-", "*", "/"});
    std::size_t equals = head + (is_compound ? 1 : 0);
    if (head > begin && is_name(head - 1) && text(equals) == "=") {
      statement.targets.push_back(head - 1);
    } else {
      statement.is_plain = text(begin) == "kgen_check";
      equals = end;
    }
    int depth = 0;
    for (std::size_t i = begin; i < end; ++i) {
      depth += bracket_depth_change(text(i));
      if (depth == 0 && text(i) == "," && !statement.targets.empty()) {
        const bool declares = is_name(i + 1) && text(i + 2) == "=";
        if (declares) statement.targets.push_back(i + 1);
        if (declares) equals = i + 2;
        statement.is_plain &= declares;
      }
      statement.has_unbounded_loop |= is_unbounded(tokens_, i, names_);
      statement.has_scopes |= text(i) == ";" && depth > 0;
      statement.is_plain &= (i == equals || !has_effect(i)) && !statement.has_scopes;
    }
    return statement;
  }

  /// Any name may be a local, unless it is known to be something else or is only called.
  bool may_be_local(std::size_t i, int depth) const {
    const std::string_view name = text(i);
    if (text(i + 1) == "(" &&
        (depth > 0 || !(is_name(i - 1) || is_one_of(text(i - 1), {",", ">", "&", "*", ")"}))))
      return false;
    return is_name(i) && !is_reduction_[i] && !names_.operands.contains(name) &&
           !is_number_type(name) && !is_control(name) &&
           !is_one_of(name, {"const", "constexpr", "auto", "struct", "cast", "true", "false"});
  }

  void declare_locals(const Statement& statement, std::size_t begin, std::size_t end) {
    // A constant of another type might point at a variable.
    const bool is_constant =
        is_one_of(text(begin), {"const", "constexpr"}) && !names_.has_mutable &&
        (is_number_type(text(begin + 1)) || !names_.has_aliases || statement.is_plain);
    for (const std::size_t i : statement.targets) {
      if (!names_.operands.contains(text(i))) locals_.try_emplace(text(i), Local{0, is_constant});
    }
    if (statement.is_plain) return;
    int depth = 0;
    for (std::size_t i = begin; i < end; ++i) {
      depth += bracket_depth_change(text(i));
      // What a block declares ends with it.
      const bool is_inner = depth > 0 && is_control(text(begin));
      if (!is_inner && may_be_local(i, depth)) locals_.try_emplace(text(i));
    }
  }

  void raise(std::size_t i, int level) {
    const auto found = locals_.find(text(i));
    if (found != locals_.end()) level_of(found->second) = std::max(level_of(found->second), level);
  }

  /// `seen` is the highest level so far in the statement.
  int level_at(std::size_t i, const Statement& statement, int seen) {
    if (!is_name(i) || is_reduction_[i]) return 0;
    if (names_.macros.contains(text(i))) return highest_;
    const auto found = locals_.find(text(i));
    const int level = found != locals_.end() ? level_of(found->second) : 0;
    const bool may_have_changed = statement.has_scopes || (!statement.is_plain && is_variable(i));
    return may_have_changed ? std::max(level, seen) : level;
  }

  void take_statement(std::size_t begin, std::size_t end) {
    declare_locals(survey(begin, end), begin, end);
    const Statement statement = survey(begin, end);  // It may use what it has just declared.

    // Such a statement is reached only in passes that know all that comes before it.
    if (statement.has_unbounded_loop) first_pass_ = highest_;
    const int known = first_pass_;

    struct Bracket {
      int level = 0;
      std::optional<std::size_t> reduction{};  // Its number, if the bracket holds its arguments.
      bool loops = false;
    };
    std::vector<Bracket> open(1);
    auto next_target = statement.targets.begin();
    int seen = 0;
    bool may_exit = false;
    for (std::size_t i = begin; i < end; ++i) {
      int level = level_at(i, statement, seen);
      if (next_target != statement.targets.end() && *next_target == i) {
        ++next_target;
        open[0].level = 0;
      } else if (bracket_depth_change(text(i)) > 0) {
        open.push_back({.loops = i > begin && is_unbounded(tokens_, i - 1, names_)});
        if (i > 0 && is_reduction_[i - 1]) {
          open.back().reduction = passes_.size();
          passes_.push_back({0, end < tokens_.size() ? text(end - 1).data() + 1 : nullptr});
        }
      } else if (bracket_depth_change(text(i)) < 0 && open.size() > 1) {
        level = open.back().level;
        if (open.back().loops && level > known) refuse_loop();
        if (const auto number = open.back().reduction) {
          passes_[*number].pass = std::max(level, first_pass_);
          level = passes_[*number].pass + 1;
        }
        open.pop_back();
      }
      open.back().level = std::max(open.back().level, level);
      seen = std::max(seen, level);
      highest_ = std::max(highest_, seen);
      if (is_control(text(i)) && seen > known && is_unbounded(tokens_, i, names_)) refuse_loop();
      // A check ends its element, so no later reduction can run before its condition is known. A
      // macro may do that or anything else, and a loop may take very long on a placeholder.
      may_exit |= is_one_of(text(i), {"kgen_check", "for"}) || names_.macros.contains(text(i));
      if (may_exit) first_pass_ = std::max(first_pass_, seen);
      if (next_target != statement.targets.begin())
        raise(next_target[-1], statement.is_plain ? open[0].level : seen);
    }
    for (std::size_t i = begin; !statement.is_plain && i < end; ++i) {
      if (is_variable(i)) raise(i, seen);
    }
  }

  const UserNames& names_;
  TokenList tokens_;
  std::vector<bool> is_reduction_;
  std::unordered_map<std::string_view, Local> locals_;
  int shared_level_ = 0;
  int highest_ = 0;
  int first_pass_ = 0;  // That a reduction from here on can have.
  std::vector<Placement> passes_;
};

}  // namespace

UserNames::UserNames(const std::vector<Token>& expression, const std::vector<Token>& preamble,
                     std::span<const std::string> operand_names)
    : operands(operand_names.begin(), operand_names.end()) {
  for (const TokenList* tokens : {&preamble, &expression}) {
    for (std::size_t i = 0; i < tokens->size(); ++i) {
      const Token& token = (*tokens)[i];
      const std::string_view before = text_at(*tokens, i - 1);
      if (token.is_free_name() &&
          is_one_of(before, {"struct", "class", "union", "typename", "using"}))
        types.insert(token.text);
      if (before == "define" && text_at(*tokens, i - 2) == "#") add_macro(*tokens, i, *this);
      has_mutable |= token.text == "mutable";
      has_aliases |= makes_alias(*tokens, i, *this, tokens == &expression);
    }
    add_unbounded_functions(*tokens, *this);
  }
}

std::vector<Placement> assign_passes(const std::vector<Token>& tokens,
                                     const std::vector<bool>& is_reduction,
                                     const UserNames& names) {
  return Levels(tokens, is_reduction, names).assign();
}

}  // namespace kgen::codegen
