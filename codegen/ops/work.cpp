#include "codegen/ops/work.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace kgen::codegen {
namespace {

// clang-format off
constexpr auto kLightFunctions = std::to_array<std::string_view>({
    "acos", "acosh", "arg", "asin", "asinh", "atan", "atan2", "atanh", "cast_stochastic", "cbrt",
    "cosh", "cospi", "cyl_bessel_i0", "cyl_bessel_i1", "divide", "erf", "erfc", "erfcinv", "erfcx",
    "erfinv", "exp", "exp10", "exp2", "expm1", "gelu", "hypot", "log", "log10", "log1p", "log2",
    "logaddexp", "norm3d", "norm4d", "normcdf", "normcdfinv", "rcbrt", "reciprocal", "rhypot",
    "rnorm3d", "rnorm4d", "rsqrt", "sigmoid", "silu", "sincospi", "sinh", "sinpi", "sqrt", "tanh",
    "true_divide"});

constexpr auto kHeavyFunctions = std::to_array<std::string_view>({
    "cos", "floor_divide", "fmod", "lgamma", "normal", "polar", "pow", "random_bits", "remainder",
    "remquo", "sin", "sincos", "tan", "tgamma", "uniform"});
// clang-format on

/// Each of these is as large as several heavy functions.
constexpr auto kBesselFunctions =
    std::to_array<std::string_view>({"j0", "j1", "jn", "y0", "y1", "yn"});
constexpr double kHeavyCallsInBessel = 4;

/// Macros can multiply without end. Any count from here on means the same.
constexpr double kMaxCount = 1e9;

/// Under its own name or its float spelling, such as `sinf`.
bool is_among(std::span<const std::string_view> functions, std::string_view name) {
  return std::any_of(functions.begin(), functions.end(), [name](std::string_view function) {
    return name == function || (name.ends_with('f') && name.substr(0, name.size() - 1) == function);
  });
}

Work library_call(std::string_view name) {
  if (is_among(kLightFunctions, name)) return {.light_calls = 1};
  if (is_among(kHeavyFunctions, name)) return {.heavy_calls = 1};
  if (is_among(kBesselFunctions, name)) return {.heavy_calls = kHeavyCallsInBessel};
  return {.operations = 1};
}

struct Tally {
  Work work{};
  double arguments = 0;  ///< In a macro, how often each argument is written out, on average.

  void add(const Tally& other, double times) {
    combine(other, [times](double a, double b) { return std::min(a + b * times, kMaxCount); });
  }
  void raise_to(const Tally& other) {
    combine(other, [](double a, double b) { return std::max(a, b); });
  }

 private:
  template <class Function>
  void combine(const Tally& other, Function function) {
    for (const auto count : {&Work::operations, &Work::light_calls, &Work::heavy_calls})
      work.*count = function(work.*count, other.work.*count);
    arguments = function(arguments, other.arguments);
  }
};

/// What each of the user's names stands for. Of overloads, it is the largest.
struct Definitions {
  std::unordered_map<std::string_view, Tally> code;
  std::unordered_map<std::string_view, unsigned> numbers;  ///< Names that were given a literal.
};

/// Adds up a text, or the body of a macro, token by token.
class Tallier {
 public:
  Tallier(const std::vector<Token>& tokens, Definitions& definitions)
      : tokens_(tokens), definitions_(definitions) {}

  Work whole_text() && {
    for (std::size_t i = 0; i < tokens_.size();) {
      if (tokens_[i].in_directive) {
        i = take_directive(i);
      } else {
        take(i++);
      }
    }
    return finish().work;
  }

 private:
  struct Bracket {
    double repeats = 1;          // How often a macro writes it out.
    std::string_view defines{};  // The function or lambda whose body it is.
    Tally tally{};
    // Of the statement that is being read inside it.
    std::string_view head{};  // The first name before `(` or `= [`.
    double trips = 1;
  };

  std::string_view text(std::size_t i) const { return text_at(tokens_, i); }

  /// Returns the index of the token after it.
  std::size_t take_directive(std::size_t begin) {
    std::size_t end = begin + 1;
    while (end < tokens_.size() && tokens_[end].in_directive && !tokens_[end].starts_line) ++end;
    if (text(begin + 1) == "define" && begin + 2 < end) {
      definitions_.code[text(begin + 2)] = Tallier(tokens_, definitions_).macro(begin + 2, end);
      if (begin + 4 == end) note_number(begin + 2, begin + 3);
    }
    return end;
  }

  /// The whole number that a literal or a name stands for, or 0.
  unsigned number_at(std::size_t i) const {
    const std::string_view token = text(i);
    const auto named = definitions_.numbers.find(token);
    unsigned number = named != definitions_.numbers.end() ? named->second : 0;
    std::from_chars(token.data(), token.data() + token.size(), number);
    return number;
  }

  void note_number(std::size_t name, std::size_t value) {
    definitions_.numbers[text(name)] = number_at(value);
  }

  /// Of the `for` at `i`: the largest number where it starts or stops, or 1.
  double trip_count(std::size_t i) const {
    unsigned trips = 1;
    for (int clauses = 0;
         clauses < 2 && ++i < tokens_.size() && !is_one_of(text(i), {"{", "for"});) {
      clauses += text(i) == ";" ? 1 : 0;
      if (text(i + 1) != "=") trips = std::max(trips, number_at(i));
    }
    return trips;
  }

  Tally macro(std::size_t name, std::size_t end) && {
    std::size_t i = name + 1;
    if (i < end && text(i) == "(" && text(i).data() == text(name).data() + text(name).size()) {
      for (; i < end && text(i) != ")"; ++i) {
        if (tokens_[i].kind == Token::Kind::Name) parameters_.insert(text(i));
        if (text(i) == ".") parameters_.insert("__VA_ARGS__");
      }
    }
    for (; i < end; ++i) take(i);
    return finish();
  }

  void take(std::size_t i) {
    const std::string_view now = text(i);
    Bracket& inner = open_.back();
    if (bracket_depth_change(now) > 0) {
      open(i);
    } else if (bracket_depth_change(now) < 0) {
      close();
    } else {
      if (now == "for") inner.trips = std::min(inner.trips * trip_count(i), kMaxCount);
      if (text(i + 1) == "=" && is_one_of(text(i + 3), {";", ","})) note_number(i, i + 2);
      inner.tally.add(tally_of(i), inner.trips);
      const bool is_head = text(i + 1) == "(" || (text(i + 1) == "=" && text(i + 2) == "[");
      if (inner.head.empty() && is_head && tokens_[i].is_free_name() && !now.starts_with("__"))
        inner.head = now;
    }
    if (now == ";" || now == "}") {
      open_.back().head = {};
      open_.back().trips = 1;
    }
  }

  Tally tally_of(std::size_t i) const {
    const std::string_view now = text(i);
    if (now == "/" || now == "%") return {{.light_calls = 1}};
    if (is_one_of(now, {"+", "-", "*", "&", "|", "^", "~", "!", "<", ">", "==", "?"}))
      return {{.operations = 1}};
    if (tokens_[i].kind != Token::Kind::Name) return {};
    if (parameters_.contains(now)) return {{}, 1 / static_cast<double>(parameters_.size())};
    if (const auto found = definitions_.code.find(now); found != definitions_.code.end())
      return {found->second.work};
    return {text(i + 1) == "(" ? library_call(now) : Work()};
  }

  void open(std::size_t i) {
    Bracket bracket;
    const std::string_view head = open_.back().head;
    if (text(i) == "{" && !is_one_of(head, {"if", "constexpr", "for", "while", "switch"}))
      bracket.defines = head;
    if (const auto macro = definitions_.code.find(text(i - 1)); macro != definitions_.code.end())
      bracket.repeats = std::max(macro->second.arguments, 1.0);
    open_.push_back(bracket);
  }

  void close() {
    if (open_.size() == 1) return;
    const Bracket inner = open_.back();
    open_.pop_back();
    if (!inner.defines.empty()) definitions_.code[inner.defines].raise_to({inner.tally.work});
    open_.back().tally.add(inner.tally, inner.repeats * open_.back().trips);
  }

  Tally finish() {
    while (open_.size() > 1) close();
    return open_.back().tally;
  }

  const std::vector<Token>& tokens_;
  Definitions& definitions_;
  std::unordered_set<std::string_view> parameters_;
  std::vector<Bracket> open_{1};
};

}  // namespace

Work count_work(const std::vector<Token>& expression, const std::vector<Token>& preamble) {
  Definitions definitions;
  Tallier(preamble, definitions).whole_text();
  return Tallier(expression, definitions).whole_text();
}

}  // namespace kgen::codegen
