#pragma once

#include <span>
#include <string_view>

#include "kgen/dtype.hpp"

namespace kgen::codegen {

/// The dtype that one or more dtypes promote to, from left to right. `operation` names the caller
/// in the InvalidArgument thrown for u64 with a signed integer.
Dtype promote_all(std::string_view operation, std::span<const Dtype> dtypes);

}  // namespace kgen::codegen
