#include "codegen/types/scalar.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>

#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

/// Holds every value of every real dtype exactly.
using Extended = long double;
static_assert(std::numeric_limits<Extended>::digits >= 64);
static_assert(std::endian::native == std::endian::little);

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  std::uint64_t largest;  ///< The bits of the largest finite value.
  std::uint64_t nan;

  int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  bool has_infinity() const { return nan != largest + 1; }
  bool saturates() const { return sign() == 0x80; }
};

FloatFormat float_format(Dtype dtype) {
  switch (dtype) {
    case Dtype::F8E4M3:
      return {4, 3, 0x7e, 0x7f};
    case Dtype::F8E5M2:
      return {5, 2, 0x7b, 0x7e};
    case Dtype::F16:
      return {5, 10, 0x7bff, 0x7e00};
    case Dtype::BF16:
      return {8, 7, 0x7f7f, 0x7fc0};
    case Dtype::F32:
      return {8, 23, 0x7f7fffff, 0x7fc00000};
    default:
      return {11, 52, 0x7fefffffffffffff, 0x7ff8000000000000};
  }
}

/// Rounds to nearest even, whatever the thread's rounding mode.
std::uint64_t encode_float(const FloatFormat& format, Extended value) {
  const std::uint64_t sign = std::signbit(value) ? format.sign() : 0;
  if (std::isnan(value)) return sign | format.nan;
  if (value == 0) return sign;
  const std::uint64_t overflow = format.largest + (format.saturates() ? 0 : 1);
  const int exponent = std::max(std::ilogb(value), format.min_exponent());
  if (exponent > 2 - format.min_exponent()) return sign | overflow;

  const Extended scaled = std::ldexp(std::fabs(value), format.fraction_bits - exponent);
  auto significand = static_cast<std::uint64_t>(scaled);
  const Extended rest = scaled - static_cast<Extended>(significand);
  if (rest > 0.5L || (rest == 0.5L && significand % 2 == 1)) ++significand;
  // The leading bit, and any carry from rounding, add to the exponent field.
  const auto field = static_cast<std::uint64_t>(exponent - format.min_exponent());
  return sign | std::min((field << format.fraction_bits) + significand, overflow);
}

Extended decode_float(const FloatFormat& format, std::uint64_t bits) {
  const std::uint64_t magnitude = bits & (format.sign() - 1);
  Extended value = std::numeric_limits<Extended>::quiet_NaN();
  if (magnitude <= format.largest) {
    const std::uint64_t field = std::max<std::uint64_t>(magnitude >> format.fraction_bits, 1) - 1;
    value = std::ldexp(static_cast<Extended>(magnitude - (field << format.fraction_bits)),
                       static_cast<int>(field) + format.min_exponent() - format.fraction_bits);
  } else if (magnitude == format.largest + 1 && format.has_infinity()) {
    value = std::numeric_limits<Extended>::infinity();
  }
  return std::copysign(value, bits == magnitude ? 1.0L : -1.0L);
}

/// A real value, or one part of a complex one.
struct Real {
  Dtype dtype;
  std::uint64_t bits;
};

Dtype part_dtype(Dtype dtype) {
  if (info(dtype).kind != DtypeKind::Complex) return dtype;
  return dtype == Dtype::C64 ? Dtype::F32 : Dtype::F64;
}

/// Part 0 is the real part. Part 1 of a real value is zero.
Real part_of(const Scalar& value, std::size_t part) {
  Real real{part_dtype(value.dtype()), 0};
  const std::size_t size = info(real.dtype).size;
  std::memcpy(&real.bits, value.bits().data() + part * size, size);
  return real;
}

Scalar from_parts(Dtype dtype, std::uint64_t real, std::uint64_t imaginary) {
  const std::array<std::uint64_t, 2> words{dtype == Dtype::C64 ? real | imaginary << 32 : real,
                                           imaginary};
  return {dtype, words.data()};
}

Extended value_of(Real real) {
  const int unused_bits = 64 - 8 * info(real.dtype).size;
  switch (info(real.dtype).kind) {
    case DtypeKind::Bool:
      return real.bits != 0 ? 1 : 0;
    case DtypeKind::Signed:
      return static_cast<Extended>(static_cast<std::int64_t>(real.bits << unused_bits) >>
                                   unused_bits);
    case DtypeKind::Unsigned:
      return static_cast<Extended>(real.bits);
    default:
      return decode_float(float_format(real.dtype), real.bits);
  }
}

struct IntegerRange {
  Extended lowest;
  Extended highest;
};

IntegerRange integer_range(Dtype dtype) {
  if (dtype == Dtype::Bool) return {0, 1};
  const Extended count = std::ldexp(1.0L, 8 * info(dtype).size);
  if (info(dtype).kind == DtypeKind::Unsigned) return {0, count - 1};
  return {-count / 2, count / 2 - 1};
}

std::uint64_t twos_complement(Extended value) {
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

std::uint64_t cast_part(Real from, Dtype to) {
  if (from.dtype == to) return from.bits;
  const Extended value = value_of(from);
  if (info(to).kind == DtypeKind::Float) return encode_float(float_format(to), value);
  if (info(from.dtype).kind != DtypeKind::Float) return twos_complement(value);
  const IntegerRange range = integer_range(to);
  return std::isnan(value) ? 0 : twos_complement(std::clamp(value, range.lowest, range.highest));
}

/// Reads a decimal or hexadecimal number, rounding to odd. The last bit is then a sticky bit, so
/// rounding again to a narrower type gives the same result as rounding once.
std::optional<Extended> parse_extended(const std::string& text) {
  const locale_t c_locale = process_wide([] { return newlocale(LC_ALL_MASK, "C", nullptr); });
  char* end = nullptr;
  const int mode = std::fegetround();
  std::fesetround(FE_DOWNWARD);
  const Extended below = strtold_l(text.c_str(), &end, c_locale);
  std::fesetround(FE_UPWARD);
  const Extended above = strtold_l(text.c_str(), &end, c_locale);
  std::fesetround(mode);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  if (below == above || std::isnan(below) || std::isinf(above) || above == 0) return below;
  if (std::isinf(below) || below == 0) return above;
  const Extended significand =
      std::ldexp(below, std::numeric_limits<Extended>::digits - 1 - std::ilogb(below));
  return std::fmod(significand, 2.0L) != 0 ? below : above;
}

/// Also reads a number with a suffix of C, such as 2.5f or 7ull, as the value that it has in C.
std::optional<Extended> parse_literal(const std::string& text) {
  if (const std::optional<Extended> plain = parse_extended(text)) return plain;
  // In 0x1fu, the f is a digit.
  const std::size_t end = text.find_last_not_of(text.ends_with('f') ? "f" : "ul") + 1;
  const std::string_view suffix = std::string_view(text).substr(end);
  const std::optional<Extended> value = parse_extended(text.substr(0, end));
  if (!value || suffix == "l" || suffix == "ll") return value;
  if (suffix == "f") {
    const FloatFormat f32 = float_format(Dtype::F32);
    const Extended rounded = decode_float(f32, encode_float(f32, *value));
    return std::isinf(rounded) ? std::nullopt : std::optional(rounded);
  }
  const bool is_unsigned = suffix == "u" || suffix == "ul" || suffix == "ull";
  return is_unsigned && *value >= 0 ? value : std::nullopt;
}

std::uint64_t parse_bits(Dtype dtype, std::string_view text) {
  const std::string_view digits = text.substr(std::min<std::size_t>(2, text.size()));
  const char* const end = digits.data() + digits.size();
  std::uint64_t bits = 0;
  const auto read = std::from_chars(digits.data(), end, bits, 16);
  const unsigned width = 8U * info(dtype).size;
  if (!text.starts_with("0x") || read.ec != std::errc() || read.ptr != end ||
      (width < 64 && bits >> width != 0)) {
    fail("{} is not {} bits in hexadecimal, such as 0x7f", quoted_excerpt(text), width);
  }
  return bits;
}

std::uint64_t parse_part(Dtype dtype, std::string_view typed) {
  const std::string text = lower_case(trimmed(typed));
  if (const std::size_t colon = text.find(':');
      colon != std::string::npos && trimmed(std::string_view(text).substr(0, colon)) == "bits") {
    return parse_bits(dtype, trimmed(std::string_view(text).substr(colon + 1)));
  }
  if (dtype == Dtype::Bool && (text == "true" || text == "false")) return text == "true" ? 1 : 0;
  const std::optional<Extended> value = parse_literal(text);
  if (!value) fail("{} is not a number", quoted_excerpt(typed));

  if (info(dtype).kind != DtypeKind::Float) {
    const IntegerRange range = integer_range(dtype);
    if (*value != std::trunc(*value) || *value < range.lowest || *value > range.highest) {
      fail("{} holds whole numbers from {:.0f} to {:.0f}, not {}", info(dtype).name, range.lowest,
           range.highest, quoted_excerpt(typed));
    }
    return twos_complement(*value);
  }
  const FloatFormat format = float_format(dtype);
  if (std::isinf(*value) && format.has_infinity()) {
    return (*value < 0 ? format.sign() : 0) | (format.largest + 1);
  }
  const std::uint64_t bits = encode_float(format, *value);
  if (std::isinf(decode_float(format, bits))) {
    fail("{} is too large for {}; write inf if you mean it", quoted_excerpt(typed),
         info(dtype).name);
  }
  return bits;
}

std::string format_part(Real real) {
  const Extended value = value_of(real);
  const bool is_float = info(real.dtype).kind == DtypeKind::Float;
  const bool needs_bits_form =
      is_float ? std::isnan(value) && encode_float(float_format(real.dtype), value) != real.bits
               : real.dtype == Dtype::Bool && real.bits > 1;
  if (needs_bits_form) return fmt::format("bits:{:#x}", real.bits);
  if (!is_float) return fmt::format("{:.0f}", value);
  if (real.dtype == Dtype::F64) return fmt::format("{}", static_cast<double>(value));
  if (real.dtype != Dtype::F32 && std::isfinite(value) && value != std::trunc(value)) {
    for (int digits = 1; digits < std::numeric_limits<float>::max_digits10; ++digits) {
      std::string text = fmt::format("{:.{}g}", value, digits);
      if (parse_part(real.dtype, text) == real.bits) return text;
    }
  }
  return fmt::format("{}", static_cast<float>(value));
}

}  // namespace

Scalar parse_number(Dtype dtype, std::string_view text) {
  const Dtype part = part_dtype(dtype);
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos || part == dtype) {
    return from_parts(dtype, parse_part(part, text), 0);
  }
  return from_parts(dtype, parse_part(part, text.substr(0, comma)),
                    parse_part(part, text.substr(comma + 1)));
}

std::string format_number(const Scalar& value) {
  std::string text = format_part(part_of(value, 0));
  if (info(value.dtype()).kind == DtypeKind::Complex) text += "," + format_part(part_of(value, 1));
  return text;
}

}  // namespace kgen::codegen

namespace kgen {

std::string Scalar::text() const {
  return fmt::format("{}({})", name_of(dtype_), codegen::format_number(*this));
}

Scalar Scalar::cast(Dtype dtype) const {
  using codegen::cast_part, codegen::part_of, codegen::value_of;
  static_cast<void>(size_of(dtype));  // Refuses a value that is no dtype.
  if (dtype == dtype_) return *this;
  const codegen::Real real = part_of(*this, 0);
  const codegen::Real imaginary = part_of(*this, 1);
  if (dtype == Dtype::Bool) return value_of(real) != 0 || value_of(imaginary) != 0;
  const Dtype part = codegen::part_dtype(dtype);
  return codegen::from_parts(dtype, cast_part(real, part), cast_part(imaginary, part));
}

}  // namespace kgen
