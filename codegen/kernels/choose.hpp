#pragma once

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Picks the fastest family for a call that `lower` has checked, and plans it. It allocates only
/// for calls with very many operands and axes.
Plan make_plan(const Call& call);

}  // namespace kgen::codegen
