// Planning the shapes that use no shared memory: flat, strided and general.
#pragma once

#include "codegen/plan/arguments.hpp"
#include "codegen/plan/layout.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Each fills in the variant and the work, and writes the walk's geometry and the operands' maps.
void plan_sweep(Layout& layout, Plan& plan, GeometryWriter& geometry) noexcept;
void plan_general(const Layout& layout, Plan& plan, GeometryWriter& geometry) noexcept;

}  // namespace kgen::codegen
