// The general kernel: one slow kernel for each operation and dtypes, which serves every layout.
// runtime/engine/fallback.hpp decides when it is used.
#pragma once

#include <functional>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Plans the general kernel for a checked call.
Plan make_general_plan(const Call& call);

/// Calls `visit` with each general kernel that the call could need on other layouts and addresses:
/// first its own, and then those that copy an input which overlaps an output.
void for_each_general_plan(const Call& call,
                           const std::function<void(const Operation&, const Plan&)>& visit);

}  // namespace kgen::codegen
