// A value's level is the number of passes that must end before it is known: 0 for an input, and one
// more than its argument's for a reduction. A reduction's pass is its argument's level.
//
// In a plain statement, each `name = value` gives the name the value's level. Any other statement
// might write to any local that it mentions, now or later through a pointer or a lambda. Those
// locals become aliased: they share one level, which every statement that mentions one raises.
#include "codegen/ops/passes.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

bool is_number_type(std::string_view name) {
  return is_one_of(name,
                   {"float", "double", "int", "long", "short", "char", "unsigned", "signed"}) ||
         std::any_of(kDtypes.begin(), kDtypes.end(),
                     [name](const DtypeInfo& dtype) { return dtype.name == name; });
}

bool is_control(std::string_view name) {
  return is_one_of(name, {"if", "else", "for", "while", "do", "switch", "case", "asm"});
}

class Levels {
 public:
  Levels(const std::vector<Token>& tokens, const std::vector<bool>& is_reduction,
         const UserNames& names)
      : tokens_(tokens), is_reduction_(is_reduction), names_(names), aliased_(names.in_macros) {
    std::erase_if(aliased_, [this](std::string_view name) { return !may_be_local(name); });
  }

  std::vector<int> assign() && {
    std::size_t begin = 0;
    int depth = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (!tokens_[i].in_directive) depth += bracket_depth_change(text(i));
      const bool ends = text(i) == ";" && depth == 0 && !tokens_[i].in_directive &&
                        !is_one_of(text(i + 1), {"else", "while"});
      if (ends || i + 1 == tokens_.size()) take_statement(std::exchange(begin, i + 1), i + 1);
    }
    return std::move(passes_);
  }

 private:
  std::string_view text(std::size_t i) const { return text_at(tokens_, i); }
  bool is_name(std::size_t i) const { return i < tokens_.size() && tokens_[i].is_free_name(); }

  bool may_be_local(std::string_view name) const {
    return !is_number_type(name) && !is_control(name) && !names_.structs.contains(name) &&
           !is_one_of(name,
                      {"const", "constexpr", "auto", "return", "struct", "cast", "true", "false"});
  }

  /// Whether the `=` at `i` may write to more than the name that starts a declarator or statement.
  bool writes_elsewhere(std::size_t i, int depth, bool has_target) const {
    if (is_one_of(text(i - 1), {"<", ">", "!"}) && text(i - 2) != text(i - 1)) return false;
    return depth != 0 || has_target || !is_name(i - 1) || is_one_of(text(i - 2), {"*", "&"});
  }

  bool is_plain(std::size_t begin, std::size_t end) const {
    std::vector<bool>
        calls_helper;  // For each open bracket: it, or one around it, may take references.
    bool has_target = false;
    for (std::size_t i = begin; i < end; ++i) {
      const std::string_view now = text(i);
      const int depth = static_cast<int>(calls_helper.size());
      if (is_control(now) || now == "[" || now == "->" || (is_name(i) && aliased_.contains(now)))
        return false;
      if (now == "{" && (!has_target || !names_.structs.contains(text(i - 1)))) return false;
      if (now == "." && (text(i + 2) == "(" || text(i + 2) == "<")) return false;
      if (is_one_of(now, {"+", "-"}) && text(i + 1) == now) return false;
      if (now == "&" && text(i - 1) != "&" &&
          (!has_target || !ends_operand(tokens_, i - 1) || text(i - 1) == ")"))
        return false;
      if (now == "=" && writes_elsewhere(i, depth, has_target)) return false;
      if (now == "(" && depth == 0 && !has_target && text(i - 1) != "kgen_check") return false;
      if (is_name(i) && levels_.contains(now) && !constants_.contains(now) && depth > 0 &&
          calls_helper.back()) {
        return false;
      }
      if (now == "=" && depth == 0) has_target = true;
      if (now == "," && depth == 0 && is_one_of(text(i + 2), {"=", "(", "{"})) has_target = false;
      if (bracket_depth_change(now) > 0) {
        const bool may_be_helper =
            text(i - 1) == ">" ? !names_.helpers.empty() : names_.helpers.contains(text(i - 1));
        calls_helper.push_back(
            (depth > 0 && calls_helper.back()) || now == "{" || levels_.contains(text(i - 1)) ||
            (may_be_helper && !is_reduction_[i - 1] && !is_number_type(text(i - 1))));
      }
      if (bracket_depth_change(now) < 0 && depth > 0) calls_helper.pop_back();
    }
    return true;
  }

  /// Marks what a statement that is not plain may write to.
  void alias_locals(std::size_t begin, std::size_t end) {
    bool in_block = false;
    for (std::size_t i = begin; i < end; ++i) {
      const std::string_view name = text(i);
      in_block |= name == "{";
      if (!is_name(i) || is_reduction_[i] || !may_be_local(name)) continue;
      // `f(` in the middle of an expression is a function, unless it is a local that is known.
      const bool is_function = text(i + 1) == "(" && !levels_.contains(name) && !is_name(i - 1) &&
                               !is_one_of(text(i - 1), {",", ">", "&", "*"});
      // Operands and constants cannot change, unless a local of the same name hides one.
      const bool is_fixed = names_.operands.contains(name) || constants_.contains(name);
      if (is_function || (is_fixed && !may_be_hidden(i, in_block))) continue;
      aliased_.insert(name);
      aliased_level_ = std::max(aliased_level_, levels_[name]);
    }
  }

  bool may_be_hidden(std::size_t i, bool in_block) const {
    const bool follows_type = is_name(i - 1) && !is_one_of(text(i - 1), {"return", "else"});
    return in_block && (follows_type || (is_one_of(text(i - 1), {",", "&", "*", ">"}) &&
                                         is_one_of(text(i + 1), {"=", "{", "(", ";"})));
  }

  void take_statement(std::size_t begin, std::size_t end) {
    const bool plain = is_plain(begin, end);
    // `const float a = ..., b = ...;` declares values that nothing can change or hide behind.
    const bool is_const = is_one_of(text(begin), {"const", "constexpr"}) &&
                          (is_number_type(text(begin + 1)) || (plain && text(begin + 1) == "auto"));
    const auto is_target = [&](std::size_t i) {
      return is_name(i) && text(i + 1) == "=" &&
             (is_name(i - 1) || i == begin || text(i - 1) == ",");
    };
    for (std::size_t i = begin, depth = 0; is_const && i < end;
         depth += bracket_depth_change(text(i++))) {
      if (depth == 0 && is_target(i)) constants_.insert(text(i));
    }
    if (!plain) alias_locals(begin, end);

    struct Bracket {
      int level;
      std::optional<std::size_t> reduction;  // Its number, if the bracket holds its arguments.
    };
    std::vector<Bracket> open{{0, {}}};
    std::string_view target;
    int seen = 0;  // The highest level so far in the statement.
    bool has_check = false;
    for (std::size_t i = begin; i < end; ++i) {
      if (tokens_[i].in_directive) continue;
      int level = 0;
      if (open.size() == 1 && is_target(i)) {
        target = text(i);
        open[0].level = 0;
      } else if (bracket_depth_change(text(i)) > 0) {
        open.push_back({0, {}});
        if (i > 0 && is_reduction_[i - 1]) {
          open.back().reduction = passes_.size();
          passes_.push_back(0);
        }
      } else if (bracket_depth_change(text(i)) < 0 && open.size() > 1) {
        level = open.back().level;
        if (const auto number = open.back().reduction) {
          passes_[*number] = std::max(level, check_level_);
          level = passes_[*number] + 1;
        }
        open.pop_back();
      } else if (is_name(i) && !is_reduction_[i]) {
        has_check |= text(i) == "kgen_check" || names_.macros.contains(text(i));
        const auto known = levels_.find(text(i));
        level = aliased_.contains(text(i)) ? std::max(aliased_level_, seen)
                : known != levels_.end()   ? known->second
                                           : 0;
      }
      open.back().level = std::max(open.back().level, level);
      seen = std::max(seen, level);
      // A check ends its element, so no later reduction can run before its condition is known.
      if (has_check) check_level_ = std::max(check_level_, seen);
      if (!target.empty() && !names_.operands.contains(target))
        levels_[target] = std::max(levels_[target], open[0].level);
    }
    if (!plain) aliased_level_ = std::max(aliased_level_, seen);
  }

  const std::vector<Token>& tokens_;
  const std::vector<bool>& is_reduction_;
  const UserNames& names_;
  std::unordered_map<std::string_view, int> levels_;
  UserNames::Set constants_;
  UserNames::Set aliased_;
  int aliased_level_ = 0;
  int check_level_ = 0;
  std::vector<int> passes_;
};

}  // namespace

UserNames::UserNames(const std::vector<Token>& expression, const std::vector<Token>& preamble,
                     std::span<const std::string> operand_names)
    : operands(operand_names.begin(), operand_names.end()) {
  for (const auto* tokens : {&expression, &preamble}) {
    for (std::size_t i = 0; i < tokens->size(); ++i) {
      const Token& token = (*tokens)[i];
      if (!token.is_free_name()) continue;
      const std::string_view before = text_at(*tokens, i - 1);
      if (before == "struct") structs.insert(token.text);
      if (token.in_directive && before == "define") macros.insert(token.text);
      if (token.in_directive && before != "#" && !operands.contains(token.text))
        in_macros.insert(token.text);
      if (tokens == &preamble) helpers.insert(token.text);
    }
  }
}

std::vector<int> assign_passes(const std::vector<Token>& tokens,
                               const std::vector<bool>& is_reduction, const UserNames& names) {
  return Levels(tokens, is_reduction, names).assign();
}

}  // namespace kgen::codegen
