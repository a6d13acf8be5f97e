#include "python/calls/dtype_rule.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "kgen/result.hpp"
#include "python/calls/axes.hpp"

namespace kgen::python {
namespace {

using Int128 = __int128_t;

/// The kinds in order of promotion, with signed and unsigned integers as one.
DtypeKind category(Dtype dtype) {
  const DtypeKind kind = kind_of(dtype);
  return kind == DtypeKind::Unsigned ? DtypeKind::Signed : kind;
}

bool is_inexact(Dtype dtype) {
  return kind_of(dtype) >= DtypeKind::Float;
}

bool is_double(Dtype dtype) noexcept {
  return dtype == Dtype::F64 || dtype == Dtype::C128;
}

Dtype single_precision(Dtype dtype) noexcept {
  if (!is_double(dtype)) return dtype;
  return dtype == Dtype::F64 ? Dtype::F32 : Dtype::C64;
}

template <class T>
T value_as(const Scalar& scalar) {
  T value{};
  std::memcpy(&value, scalar.cast(dtype_of<T>()).bits().data(), sizeof value);
  return value;
}

Int128 integer_in(const Scalar& scalar) {
  if (scalar.dtype() == Dtype::U64) return value_as<std::uint64_t>(scalar);
  return value_as<std::int64_t>(scalar);
}

struct IntegerRange {
  explicit IntegerRange(Dtype dtype)
      : count(dtype == Dtype::Bool ? 2 : Int128{1} << 8 * size_of(dtype)),
        lowest(kind_of(dtype) == DtypeKind::Signed ? -count / 2 : 0),
        highest(lowest + count - 1) {}

  bool holds(Int128 value) const noexcept { return value >= lowest && value <= highest; }

  /// As signed or as unsigned, like the masks ~1 in u8 and 0xff in i8.
  bool holds_bits_of(Int128 value) const noexcept { return value >= -count / 2 && value < count; }

  Int128 count;
  Int128 lowest;
  Int128 highest;
};

/// The inputs' dtypes, a byte each. 0 if they do not fit, or one is a scalar, whose value may
/// count.
std::uint64_t key_of_dtypes(std::span<const Input> inputs) noexcept {
  std::uint64_t key = 0;
  if (inputs.size() > sizeof key) return 0;
  for (const Input& input : inputs) {
    if (input.view() == nullptr) return 0;
    key = key << 8 | (static_cast<std::uint64_t>(input.dtype()) + 1);
  }
  return key;
}

/// A bound that no value passes.
Scalar open_bound(bool upper, Dtype promoted, bool has_u64) {
  if (promoted == Dtype::Bool) return upper;
  const Scalar infinity = (upper ? 1.0F : -1.0F) * std::numeric_limits<float>::infinity();
  if (is_inexact(promoted)) return infinity;
  return infinity.cast(has_u64 ? Dtype::U64 : Dtype::I64);
}

}  // namespace

bool is_integer(Dtype dtype) {
  return category(dtype) == DtypeKind::Signed;
}

std::optional<Scalar> fit_into(const Scalar& number, Dtype dtype) {
  if (number.dtype() == dtype) return number;
  if (category(number.dtype()) > category(dtype)) return std::nullopt;
  if (is_integer(dtype) && !IntegerRange(dtype).holds(integer_in(number))) return std::nullopt;
  return number.cast(dtype);
}

/// What the conversion of a number depends on, apart from its own value and role.
struct DtypeRule::Survey {
  Dtype promoted = Dtype::Bool;   ///< For a built-in.
  bool has_double = false;        ///< An operand is f64 or c128.
  bool has_float_input = false;   ///< Or a complex one.
  bool only_integers = false;     ///< No operand is a float, and that is by the caller's choice.
  bool has_long_integer = false;  ///< An operand has more digits than f32.
  bool has_u64_input = false;
};

std::vector<DtypeRule::Role> DtypeRule::roles_of(const Elementwise& operation) {
  using enum Role;
  const std::map<std::string_view, std::vector<Role>> special{
      {"bitwise_left_shift", {Arithmetic, Unbounded}},
      {"bitwise_right_shift", {Dividend, Unbounded}},
      {"clip", {Unbounded, Floor, Ceiling}},
      {"copy", {Copied}},
      {"fill", {Copied}},
      {"floor_divide", {Dividend, Divisor}},
      {"maximum", {Floor, Floor}},
      {"minimum", {Ceiling, Ceiling}},
      {"nextafter", {Direction, Direction}},
      {"pow", {Arithmetic, Unbounded}},
      {"remainder", {Unbounded, Modulus}},
      {"take", {Copied, Unbounded}},
      {"take_along_axis", {Copied, Unbounded}},
      {"where", {Condition, Selected, Selected}},
  };
  const std::string& name = operation.builtin_name();
  if (const auto found = special.find(name); found != special.end()) return found->second;

  const std::size_t count = operation.inputs().size();
  Role role = Arithmetic;
  if (name.starts_with("logical_")) {
    role = Condition;
  } else if (!name.empty() &&
             result_of(operation, std::vector<Input>(count, 0)).dtype == Dtype::Bool) {
    role = Compared;
  }
  std::vector<Role> roles(count, role);
  return roles;
}

DtypeRule::DtypeRule(const Elementwise& operation)
    : operation_(operation),
      roles_(roles_of(operation)),
      is_builtin_(!operation.builtin_name().empty()),
      makes_floats_(operation.mentions_floats()) {}

bool DtypeRule::takes_none(std::size_t input) const noexcept {
  return input > 0 && operation_.builtin_name() == "clip";
}

/// A number widens the typed inputs' dtype only if it is of a higher kind.
Dtype DtypeRule::promoted_dtype(Inputs inputs) const {
  Dtype typed = Dtype::Bool;
  Dtype number = Dtype::Bool;
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i] == Role::Condition || inputs.origins[i] == Origin::NoBound) continue;
    if (inputs.origins[i] == Origin::Typed) {
      typed = promote(typed, inputs.values[i].dtype());
    } else {
      number = std::max(number, inputs.values[i].dtype());
    }
  }
  return category(number) > category(typed) ? promote(typed, single_precision(number)) : typed;
}

Dtype DtypeRule::default_dtype(Inputs inputs, Warnings& warnings) {
  const std::uint64_t key = key_of_dtypes(inputs.values);
  if (key != 0 && key == latest_key_) return latest_default_;
  latest_default_ = is_builtin_ ? builtin_dtype(inputs) : expression_dtype(inputs, warnings);
  latest_key_ = key;
  return latest_default_;
}

Dtype DtypeRule::builtin_dtype(Inputs inputs) const {
  if (is_take(operation_)) return inputs.values[0].dtype();
  std::vector<Input> typed(inputs.values.begin(), inputs.values.end());
  for (std::size_t i = 0; i < typed.size(); ++i) {
    if (inputs.origins[i] != Origin::Typed) typed[i] = Scalar(false).cast(promoted_dtype(inputs));
  }
  return result_of(operation_, typed).dtype;
}

/// The arrays decide, and a typed scalar of a higher kind. The expression's text is opaque, so
/// where that dtype may be too narrow, only the caller can tell.
Dtype DtypeRule::expression_dtype(Inputs inputs, Warnings& warnings) const {
  Dtype dtype = result_of(operation_, {inputs.values.data(), inputs.values.size()}).dtype;
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const Dtype other = inputs.values[i].dtype();
    if (operation_.is_only_subscript(i)) continue;
    if (inputs.origins[i] == Origin::Typed && category(other) > category(dtype)) {
      dtype = promote(dtype, other);
    }
  }

  const auto is_lost = [&](const Input& input) {
    if (input.scalar() == nullptr || operation_.is_only_subscript(&input - inputs.values.data()))
      return false;
    if (is_inexact(input.dtype())) return category(input.dtype()) > category(dtype);
    return !is_inexact(dtype) && !IntegerRange(dtype).holds(integer_in(*input.scalar()));
  };
  const auto lost = std::find_if(inputs.values.begin(), inputs.values.end(), is_lost);
  std::string what;
  if (lost != inputs.values.end()) {
    what = lost->scalar()->text();
  } else if (makes_floats_ && !is_inexact(dtype)) {
    what = "the expression's floats";
  } else if (operation_.reduces() && size_of(dtype) < 4) {
    const auto mentions = [this](const char* name) { return operation_.mentions(name); };
    if (!is_inexact(dtype) && (mentions("sum") || mentions("prod"))) what = "a large total";
    if (mentions("argmax") || mentions("argmin")) what = "a large position";
  }
  if (!what.empty()) {
    warnings.give_once(Warnings::NarrowResult, [&] {
      return fmt::format(
          "the result takes the arrays' dtype, {}, which cannot hold {}; give out_dtype= to choose "
          "its dtype, or to keep this one with no warning",
          numpy_name_of(dtype), what);
    });
  }
  return dtype;
}

DtypeRule::Survey DtypeRule::survey(Inputs inputs, std::span<const Dtype> outputs,
                                    bool chosen) const {
  Survey call{.only_integers = chosen || is_builtin_};
  const auto add = [&call](Dtype dtype) {
    call.has_double |= is_double(dtype);
    call.only_integers &= !is_inexact(dtype);
    call.has_long_integer |= is_integer(dtype) && size_of(dtype) >= 4;
  };
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i] == Role::Condition) continue;
    const Dtype dtype = inputs.values[i].dtype();
    call.has_u64_input |= dtype == Dtype::U64;
    if (inputs.origins[i] != Origin::Typed) continue;
    add(dtype);
    call.has_float_input |= is_inexact(dtype);
  }
  // A comparison gives the same answer into any output.
  if (roles_[0] != Role::Compared) std::for_each(outputs.begin(), outputs.end(), add);
  if (is_builtin_) call.promoted = promoted_dtype(inputs);
  return call;
}

/// The type in which the kernel receives a number.
Dtype DtypeRule::argument_dtype(const Scalar& number, Role role, const Survey& call) const {
  if (role == Role::Condition) return Dtype::Bool;
  if (role == Role::Direction && is_inexact(call.promoted)) return call.promoted;
  if (is_inexact(number.dtype())) {
    const bool needs_all_digits =
        call.has_long_integer || role == Role::Compared || is_stored(role);
    const bool in_double = call.has_double || (call.only_integers && needs_all_digits);
    return in_double ? number.dtype() : single_precision(number.dtype());
  }
  if (!is_builtin_ || number.dtype() == Dtype::Bool) return number.dtype();
  if (makes_floats_ && call.has_double && !call.has_float_input) return Dtype::F64;
  // Built-ins do not mix u64 with signed integers, and say so if this one is negative.
  return call.has_u64_input && integer_in(number) >= 0 ? Dtype::U64 : number.dtype();
}

/// A built-in computes with an int in 64 bits, and the result then wraps into the output. That is
/// what integer arithmetic means, but `maximum` would fall below its own operand.
void DtypeRule::check_range(const Scalar& number, Role role, Dtype output,
                            Warnings& warnings) const {
  const Int128 value = integer_in(number);
  const IntegerRange range(output);
  if (range.holds(value)) return;
  const auto complaint = [&] {
    return fmt::format("{} does not fit the result's dtype, {}", value, numpy_name_of(output));
  };

  bool is_wrong = false;
  switch (role) {
    case Role::Arithmetic:
    case Role::Copied:
      is_wrong = role == Role::Copied && !range.holds_bits_of(value);
      if (!is_wrong && (role == Role::Copied || !range.holds_bits_of(value))) {
        warnings.give_once(Warnings::WrappedNumber, [&] { return complaint() + ", and wraps"; });
      }
      break;
    case Role::Selected:
    case Role::Dividend:
      is_wrong = true;
      break;
    case Role::Floor:
      is_wrong = value > range.highest;
      break;
    case Role::Ceiling:
      is_wrong = value < range.lowest;
      break;
    case Role::Divisor:
      is_wrong = range.lowest == 0 && value < 0;
      break;
    case Role::Modulus:  // The result lies between 0 and the modulus, which it never equals.
      is_wrong =
          value < 0 ? value + 1 < range.lowest : range.lowest < 0 && value - 1 > range.highest;
      break;
    default:
      break;
  }
  if (is_wrong) {
    refuse<std::overflow_error>("{}: {}; give a wider out= or out_dtype=", operation_.label(),
                                complaint());
  }
}

void DtypeRule::convert(Inputs inputs, std::span<const Dtype> outputs, bool chosen,
                        Warnings& warnings) const {
  const auto is_typed = [](Origin origin) { return origin == Origin::Typed; };
  if (std::all_of(inputs.origins.begin(), inputs.origins.end(), is_typed)) return;

  const Survey call = survey(inputs, outputs, chosen);
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const Origin origin = inputs.origins[i];
    const Role role = roles_[i];
    if (origin == Origin::Typed) continue;
    if (origin == Origin::NoBound) {
      inputs.values[i] = open_bound(role == Role::Ceiling, call.promoted, call.has_u64_input);
      continue;
    }
    if (origin == Origin::HugeInt && !call.has_double && role != Role::Condition) {
      refuse<std::overflow_error>(
          "{}: the integer does not fit 64 bits, and the call is not in float64; pass a float",
          operation_.label());
    }

    Scalar number = *inputs.values[i].scalar();
    if (is_integer(number.dtype()) && is_integer(call.promoted) && is_integer(outputs[0])) {
      check_range(number, role, outputs[0], warnings);
    }
    const Dtype argument = argument_dtype(number, role, call);
    // Kernels read narrow floats as f32. A number that is stored in one, or compared with one, is
    // rounded here, once; f32 then holds it exactly.
    if (role == Role::Compared || is_stored(role)) {
      const Dtype target = role == Role::Compared ? call.promoted : outputs[0];
      if (is_inexact(target) && size_of(target) < 4) number = number.cast(target);
    }
    const bool is_usual = number.dtype() == Dtype::F64 && argument == Dtype::F32;  // And quicker.
    inputs.values[i] =
        is_usual ? static_cast<float>(value_as<double>(number)) : number.cast(argument);
  }
}

}  // namespace kgen::python
