#pragma once

#include <string>

#include "kgen/operand.hpp"

namespace kgen::codegen {

/// A view's dtype, shape and strides, such as `f32[4,8]:[1,4]`. Dense strides are left out.
std::string format_view(const View& view);

}  // namespace kgen::codegen
