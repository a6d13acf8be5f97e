// What an operand's layout costs in speed, for `kgen explain`.
#pragma once

#include <string>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// The rest of a sentence that starts with the array's name, or nothing if it has no known cost.
std::string cost_of_operand(const Layout& layout, const Variant& variant, std::size_t operand,
                            bool reduces);

}  // namespace kgen::codegen
