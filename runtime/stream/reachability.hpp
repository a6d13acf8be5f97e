// Whether a device can reach the memory that a call names.
#pragma once

#include <cstddef>
#include <string_view>

#include "codegen/ops/operation.hpp"
#include "codegen/types/operands.hpp"
#include "runtime/stream/call_scope.hpp"

namespace kgen::runtime {

/// Throws InvalidArgument unless the device can address every view that has elements. A checked
/// context also asks where each really lives, and whether it stays within its allocation.
void check_reachable(const CallScope& scope, const codegen::Operation& operation,
                     codegen::Operands operands);

/// Throws InvalidArgument for a null or wrapping range and, in a checked context, for one that
/// leaves its allocation. `what` names the call.
void check_range(const CallScope& scope, std::string_view what, const void* start,
                 std::size_t bytes);

}  // namespace kgen::runtime
