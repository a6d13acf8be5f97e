#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kgen/elementwise.hpp"
#include "kgen/operand.hpp"
#include "python/calls/warnings.hpp"

namespace kgen::python {

/// What an input was in Python, and so what its Input holds until `DtypeRule::convert`.
enum class Origin : std::uint8_t {
  Typed,    ///< An array or a scalar with a dtype, which it keeps.
  Number,   ///< A bool, int, float or complex: its exact value as bool, i64, u64, f64 or c128.
  HugeInt,  ///< An int past 64 bits: the nearest f64.
  NoBound,  ///< None, as a bound of `clip`.
};

bool is_integer(Dtype dtype);

/// The number in another dtype, if that is of its kind or a higher one, and holds it if it is an
/// integer.
std::optional<Scalar> fit_into(const Scalar& number, Dtype dtype);

/// The one rule for a call's dtypes: first the outputs' are settled, and then Python's numbers,
/// which have none, are converted from their exact values. docs/python.md states it for users.
class DtypeRule {
 public:
  struct Inputs {
    std::span<Input> values;
    std::span<const Origin> origins;
  };

  explicit DtypeRule(const Elementwise& operation);

  bool takes_none(std::size_t input) const noexcept;

  /// The dtype of an output for which the caller gave none.
  Dtype default_dtype(Inputs inputs, Warnings& warnings);

  /// Gives each number its dtype. `chosen` says whether the caller gave any of the outputs' dtypes.
  /// Throws std::overflow_error for an int that would make the result wrong.
  void convert(Inputs inputs, std::span<const Dtype> outputs, bool chosen,
               Warnings& warnings) const;

 private:
  /// What the operation does with an input.
  enum class Role : std::uint8_t {
    Arithmetic,  ///< Computes with it, modulo the output's range if that is an integer.
    Unbounded,   ///< The same, and the result's range does not depend on it: a shift's count.
    Condition,   ///< Asks whether it is 0. It has no part in promotion.
    Compared,
    Direction,  ///< Steps toward it in the promoted dtype.
    Copied,     ///< Stores it, as a cast does.
    Selected,   ///< May store it.
    Floor,      ///< Stores it where it is the larger.
    Ceiling,    ///< Stores it where it is the smaller.
    Dividend,
    Divisor,
    Modulus,
  };

  struct Survey;

  static std::vector<Role> roles_of(const Elementwise& operation);
  static bool is_stored(Role role) noexcept {
    return role >= Role::Copied && role <= Role::Ceiling;
  }

  Dtype promoted_dtype(Inputs inputs) const;
  Dtype builtin_dtype(Inputs inputs) const;
  Dtype expression_dtype(Inputs inputs, Warnings& warnings) const;
  Survey survey(Inputs inputs, std::span<const Dtype> outputs, bool chosen) const;
  Dtype argument_dtype(const Scalar& number, Role role, const Survey& call) const;
  void check_range(const Scalar& number, Role role, Dtype output, Warnings& warnings) const;

  Elementwise operation_;
  std::vector<Role> roles_;
  bool is_builtin_;
  bool makes_floats_;             // Even from integers, as `divide` and `x * 0.5f` do.
  std::uint64_t latest_key_ = 0;  // The dtypes of the latest call on arrays alone, and its default.
  Dtype latest_default_{};
};

}  // namespace kgen::python
