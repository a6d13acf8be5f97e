// Single values on the host: their text, and conversion between dtypes. No locale is consulted.
#pragma once

#include <string>
#include <string_view>

#include "kgen/operand.hpp"

namespace kgen::codegen {

/// Reads what stands between a scalar's parentheses: `2.5`, `-inf`, `1,2` or `bits:0x7fc00001`.
/// Decimals are rounded once. Throws InvalidArgument, also for a value that the dtype cannot hold.
Scalar parse_number(Dtype dtype, std::string_view text);

/// The shortest text that `parse_number` turns back into the same bits.
std::string format_number(const Scalar& value);

}  // namespace kgen::codegen
