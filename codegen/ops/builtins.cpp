#include "codegen/ops/builtins.hpp"

#include <algorithm>
#include <array>

#include "codegen/types/dtype.hpp"
#include "codegen/types/promotion.hpp"
#include "kgen/elementwise.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

constexpr auto make_builtin_table() {
  using enum DtypeSet;
  using enum ResultRule;
  return std::to_array<Builtin>({
      {"abs", "x", Any, RealPart, "Magnitude. The least signed integer stays as it is"},
      {"acos", "x", Any, Floating, "Inverse cosine"},
      {"acosh", "x", Any, Floating, "Inverse hyperbolic cosine"},
      {"add", "x1, x2", Any, Promoted, "`x1 + x2`; for bool, or"},
      {"asin", "x", Any, Floating, "Inverse sine"},
      {"asinh", "x", Any, Floating, "Inverse hyperbolic sine"},
      {"atan", "x", Any, Floating, "Inverse tangent"},
      {"atan2", "x1, x2", Real, Floating, "The angle of the point (`x2`, `x1`)"},
      {"atanh", "x", Any, Floating, "Inverse hyperbolic tangent"},
      {"bitwise_and", "x1, x2", IntegerOrBool, Promoted, "And of each bit"},
      {"bitwise_invert", "x", IntegerOrBool, Promoted, "Not of each bit"},
      {"bitwise_left_shift", "x1, x2", Integer, Promoted, "`x1 << x2`; 0 for a count out of range"},
      {"bitwise_or", "x1, x2", IntegerOrBool, Promoted, "Or of each bit"},
      {"bitwise_right_shift", "x1, x2", Integer, Promoted,
       "`x1 >> x2`; 0 or -1 for a count out of range"},
      {"bitwise_xor", "x1, x2", IntegerOrBool, Promoted, "Exclusive or of each bit"},
      {"ceil", "x", Real, Promoted, "Rounds up"},
      {"clip", "x, low, high", Real, Promoted, "`minimum(maximum(x, low), high)`"},
      {"conj", "x", Any, Promoted, "Complex conjugate"},
      {"copy", "x", Any, Same, "`x`; with no cast, every bit is kept"},
      {"copysign", "x1, x2", Real, Floating, "The magnitude of `x1` with the sign of `x2`"},
      {"cos", "x", Any, Floating, "Cosine"},
      {"cosh", "x", Any, Floating, "Hyperbolic cosine"},
      {"divide", "x1, x2", Any, Floating, "`x1 / x2`, in floating point"},
      {"equal", "x1, x2", Any, Compared, "`x1 == x2`"},
      {"erf", "x", Real, Floating, "Error function"},
      {"exp", "x", Any, Floating, "e to the power `x`"},
      {"expm1", "x", Any, Floating, "`exp(x) - 1`, accurate near 0"},
      {"fill", "value", Any, Same, "`value`; with no cast, every bit is kept"},
      {"floor", "x", Real, Promoted, "Rounds down"},
      {"floor_divide", "x1, x2", RealNumber, Promoted,
       "The quotient, rounded down; 0 for an integer over 0"},
      {"gelu", "x", Real, Floating, "`x * (1 + erf(x / sqrt(2))) / 2`"},
      {"greater", "x1, x2", Real, Compared, "`x1 > x2`"},
      {"greater_equal", "x1, x2", Real, Compared, "`x1 >= x2`"},
      {"hypot", "x1, x2", Real, Floating, "`sqrt(x1 * x1 + x2 * x2)`, with no early overflow"},
      {"imag", "x", Any, RealPart, "Imaginary part; 0 for a real number"},
      {"isfinite", "x", Any, Truth, "Whether no part is infinite or NaN"},
      {"isinf", "x", Any, Truth, "Whether a part is infinite"},
      {"isnan", "x", Any, Truth, "Whether a part is NaN"},
      {"less", "x1, x2", Real, Compared, "`x1 < x2`"},
      {"less_equal", "x1, x2", Real, Compared, "`x1 <= x2`"},
      {"log", "x", Any, Floating, "Natural logarithm"},
      {"log10", "x", Any, Floating, "Logarithm to base 10"},
      {"log1p", "x", Any, Floating, "`log(1 + x)`, accurate near 0"},
      {"log2", "x", Any, Floating, "Logarithm to base 2"},
      {"logaddexp", "x1, x2", Real, Floating, "`log(exp(x1) + exp(x2))`, with no early overflow"},
      {"logical_and", "x1, x2", Any, Truth, "Whether both are not 0"},
      {"logical_not", "x", Any, Truth, "Whether it is 0"},
      {"logical_or", "x1, x2", Any, Truth, "Whether either is not 0"},
      {"logical_xor", "x1, x2", Any, Truth, "Whether just one is 0"},
      {"maximum", "x1, x2", Real, Promoted, "The larger; NaN if either is"},
      {"minimum", "x1, x2", Real, Promoted, "The smaller; NaN if either is"},
      {"multiply", "x1, x2", Any, Promoted, "`x1 * x2`; for bool, and"},
      {"negative", "x", Number, Promoted, "`-x`"},
      {"nextafter", "x1, x2", Real, Floating,
       "The result dtype's next value from `x1` toward `x2`"},
      {"not_equal", "x1, x2", Any, Compared, "`x1 != x2`"},
      {"positive", "x", Number, Promoted, "`+x`"},
      {"pow", "x1, x2", Number, Promoted, "`x1` to the power `x2`; for integers, truncated"},
      {"real", "x", Any, RealPart, "Real part"},
      {"reciprocal", "x", Any, Floating, "`1 / x`"},
      {"relu", "x", Real, Promoted, "`maximum(x, 0)`"},
      {"remainder", "x1, x2", RealNumber, Promoted,
       "With the sign of `x2`; 0 for an integer over 0"},
      {"reshape_copy", "x", Any, Same,
       "`copy` between any two shapes of one size, in row-major order"},
      {"round", "x", Any, Promoted, "Rounds to the nearest whole number, ties to even"},
      {"rsqrt", "x", Any, Floating, "`1 / sqrt(x)`"},
      {"sigmoid", "x", Any, Floating, "`1 / (1 + exp(-x))`"},
      {"sign", "x", Any, Promoted, "`x / abs(x)`; 0 for 0"},
      {"signbit", "x", Real, Truth, "Whether the sign bit is set"},
      {"silu", "x", Real, Floating, "`x * sigmoid(x)`"},
      {"sin", "x", Any, Floating, "Sine"},
      {"sinh", "x", Any, Floating, "Hyperbolic sine"},
      {"sqrt", "x", Any, Floating, "Square root"},
      {"square", "x", Any, Promoted, "`x * x`"},
      {"subtract", "x1, x2", Number, Promoted, "`x1 - x2`"},
      {"tan", "x", Any, Floating, "Tangent"},
      {"tanh", "x", Any, Floating, "Hyperbolic tangent"},
      {"true_divide", "x1, x2", Any, Floating, "The same as `divide`"},
      {"trunc", "x", Real, Promoted, "Rounds toward 0"},
      {"where", "condition, x1, x2", Any, Selected, "`x1` where `condition` is not 0, else `x2`"},
  });
}

constexpr auto make_reduction_table() {
  using enum DtypeSet;
  using enum ResultRule;
  return std::to_array<Builtin>({
      {"all", "x", Any, Truth, "Whether no element is 0", "y = all(x);"},
      {"any", "x", Any, Truth, "Whether some element is not 0", "y = any(x);"},
      {"argmax", "x", Real, Counted,
       "The position of the first largest element, or of the first NaN", "y = argmax(x);"},
      {"argmin", "x", Real, Counted, "The same for the smallest", "y = argmin(x);"},
      {"count_nonzero", "x", Any, Counted, "How many elements are not 0",
       "y = sum(!logical_not(x));"},
      {"log_softmax", "x", Real, Floating, "`x - logsumexp(x)`, for each element",
       "const auto v = x * 1.0f, d = v - amax(v); y = d - log(sum(exp(d)));", true},
      {"logsumexp", "x", Real, Floating, "`log(sum(exp(x)))`, with no early overflow",
       "const auto v = x * 1.0f, top = amax(v), m = isinf(top) ? 0 : top; y = m + log(sum(exp(v - "
       "m)));"},
      {"max", "x", Real, Promoted, "The largest element; NaN if any is", "y = amax(x);"},
      {"mean", "x", Any, Floating, "`sum(x) / n`", "y = mean(x);"},
      {"min", "x", Real, Promoted, "The smallest element; NaN if any is", "y = amin(x);"},
      {"prod", "x", Any, Widened, "The product", "y = prod(x);"},
      {"softmax", "x", Real, Floating,
       "`exp(x) / sum(exp(x))`, for each element, with no early overflow",
       "const auto v = x * 1.0f, e = exp(v - amax(v)); y = e * (1 / sum(e));", true},
      {"std", "x", Real, Floating, "`sqrt(var(x))`", "y = sqrt(var(x));"},
      {"sum", "x", Any, Widened, "The sum", "y = sum(x);"},
      {"var", "x", Real, Floating, "The mean squared deviation from the mean", "y = var(x);"},
  });
}

constexpr std::string_view kTakeCode = "y = x[indices < 0 ? indices + x.extent(0) : indices];";

constexpr auto kTakingBuiltins = std::to_array<Builtin>({
    {"take", "x[], indices", DtypeSet::Integer, ResultRule::Taken,
     "The slices of `x` along an axis that `indices` picks", kTakeCode},
    {"take_along_axis", "x[], indices", DtypeSet::Integer, ResultRule::Taken,
     "For each position, the element along an axis that `indices` picks", kTakeCode},
});
constexpr auto kBuiltins = make_builtin_table();
constexpr auto kReducingBuiltins = make_reduction_table();

bool contains(DtypeSet accepts, DtypeKind kind) noexcept {
  const bool integer = kind == DtypeKind::Signed || kind == DtypeKind::Unsigned;
  switch (accepts) {
    case DtypeSet::Any:
      return true;
    case DtypeSet::Real:
      return kind != DtypeKind::Complex;
    case DtypeSet::Number:
      return kind != DtypeKind::Bool;
    case DtypeSet::RealNumber:
      return integer || kind == DtypeKind::Float;
    case DtypeSet::Integer:
      return integer;
    case DtypeSet::IntegerOrBool:
      return integer || kind == DtypeKind::Bool;
  }
  return false;
}

// The dtype that a built-in computes in, which must be in its `accepts`.
Dtype working_dtype(const Builtin& builtin, std::span<const Dtype> inputs) {
  if (builtin.rule == ResultRule::Same || builtin.rule == ResultRule::Truth) return inputs[0];
  if (builtin.rule == ResultRule::Taken) return inputs[1];
  return promote_all(builtin.name, inputs.subspan(builtin.rule == ResultRule::Selected ? 1 : 0));
}

}  // namespace

std::vector<std::string> Builtin::input_names() const {
  std::vector<std::string> names;
  for (const std::string_view text : split(parameters, ',')) names.emplace_back(trimmed(text));
  return names;
}

std::span<const Builtin> builtins() noexcept {
  return kBuiltins;
}

std::span<const Builtin> reducing_builtins() noexcept {
  return kReducingBuiltins;
}

std::span<const Builtin> taking_builtins() noexcept {
  return kTakingBuiltins;
}

const Builtin& builtin_named(std::string_view name) {
  for (const auto table : {builtins(), reducing_builtins(), taking_builtins()}) {
    for (const Builtin& builtin : table) {
      if (builtin.name == name) return builtin;
    }
  }
  fail("there is no built-in named {}{}", quoted_excerpt(name),
       suggestion(name, Elementwise::builtin_names()));
}

Dtype result_dtype(const Builtin& builtin, std::span<const Dtype> inputs) {
  const auto commas = std::count(builtin.parameters.begin(), builtin.parameters.end(), ',');
  if (inputs.size() != static_cast<std::size_t>(commas) + 1) {
    fail("{} takes the inputs ({}), but was given {}", builtin.name, builtin.parameters,
         inputs.size());
  }
  const Dtype working = working_dtype(builtin, inputs);
  const DtypeKind kind = info(working).kind;
  if (!contains(builtin.accepts, kind)) {
    if (builtin.rule == ResultRule::Taken)
      fail("{} takes integer indices, not {}", builtin.name, info(working).name);
    // The promoted dtype may be none of the inputs', so name an input.
    const auto refused = std::find_if(inputs.begin(), inputs.end(),
                                      [kind](Dtype input) { return info(input).kind == kind; });
    fail("{} does not take {}; it takes {}", builtin.name, info(*refused).name,
         describe(builtin.accepts));
  }
  switch (builtin.rule) {
    case ResultRule::Floating:
      return kind == DtypeKind::Float || kind == DtypeKind::Complex ? working : Dtype::F32;
    case ResultRule::RealPart:
      if (kind != DtypeKind::Complex) return working;
      return working == Dtype::C64 ? Dtype::F32 : Dtype::F64;
    case ResultRule::Widened:
      if (kind >= DtypeKind::Float) return working;
      return kind == DtypeKind::Unsigned ? Dtype::U64 : Dtype::I64;
    case ResultRule::Taken:
      return inputs[0];
    case ResultRule::Counted:
      return Dtype::I64;
    case ResultRule::Compared:
    case ResultRule::Truth:
      return Dtype::Bool;
    default:
      return working;
  }
}

std::string_view describe(DtypeSet accepts) noexcept {
  constexpr std::array<std::string_view, 6> kWords{"any dtype",    "any but complex",
                                                   "any but bool", "integers and floats",
                                                   "integers",     "integers and bool"};
  return kWords[static_cast<std::size_t>(accepts)];
}

}  // namespace kgen::codegen

std::vector<std::string_view> kgen::Elementwise::builtin_names() {
  std::vector<std::string_view> names;
  for (const auto table :
       {codegen::builtins(), codegen::reducing_builtins(), codegen::taking_builtins()}) {
    for (const codegen::Builtin& entry : table) names.push_back(entry.name);
  }
  std::sort(names.begin(), names.end());
  return names;
}
