// Whether a kernel inlines its expression for each element that a thread takes, or calls one copy.
#pragma once

#include "codegen/ops/operation.hpp"
#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// True if the inlined copies would take too long to compile. Results are the same either way.
bool calls_expression(const Operation& operation, const Variant& variant);

}  // namespace kgen::codegen
