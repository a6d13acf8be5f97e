// The one table of built-ins. Each that works element by element is also a function of the same
// name in the prelude.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kgen/dtype.hpp"

namespace kgen::codegen {

/// The promoted dtypes that a built-in takes.
enum class DtypeSet : std::uint8_t { Any, Real, Number, RealNumber, Integer, IntegerOrBool };

/// How the result's dtype follows from the inputs'.
enum class ResultRule : std::uint8_t {
  Same,      ///< The input's own.
  Promoted,  ///< The promoted dtype.
  Floating,  ///< The same, but f32 for integers and bool.
  RealPart,  ///< The same, but a complex dtype gives that of its parts.
  Selected,  ///< Promoted over all inputs but the first, which is a condition.
  Compared,  ///< bool, after promoting.
  Truth,     ///< bool, with no promotion.
  Widened,   ///< As Promoted, but i64 for bool and signed integers, and u64 for unsigned ones.
  Counted,   ///< i64.
  Taken,     ///< The first input's own. `accepts` is for the second, which holds subscripts.
};

struct Builtin {
  std::string_view name;
  std::string_view parameters;  ///< Such as "x1, x2".
  DtypeSet accepts;
  ResultRule rule;
  std::string_view summary;  ///< In Markdown.
  std::string_view code{};   ///< Only if it reduces or takes: its expression.
  bool keeps_shape = false;  ///< It reduces, but its output has the call's shape.

  std::vector<std::string> input_names() const;
};

/// Those that work element by element, that reduce and that take. Each is in the order of their
/// names.
std::span<const Builtin> builtins() noexcept;
std::span<const Builtin> reducing_builtins() noexcept;
std::span<const Builtin> taking_builtins() noexcept;

/// Throws InvalidArgument, with the nearest name, if there is none.
const Builtin& builtin_named(std::string_view name);

/// Throws InvalidArgument if the built-in refuses the number of inputs or their dtypes.
Dtype result_dtype(const Builtin& builtin, std::span<const Dtype> inputs);

/// Such as "integers and floats", for messages and the manual.
std::string_view describe(DtypeSet accepts) noexcept;

}  // namespace kgen::codegen
