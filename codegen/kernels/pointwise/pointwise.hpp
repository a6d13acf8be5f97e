// The flat and strided families, which use no shared memory.
#pragma once

#include "codegen/kernels/family.hpp"

namespace kgen::codegen {

extern const KernelFamily kFlat;
extern const KernelFamily kStrided;
extern const KernelFamily kPeeledRows;  ///< The strided family, for long misaligned rows.

/// Plans any layout, whose axes it may reorder. The plan's `work` counts threads.
void plan_pointwise(Layout& layout, Plan& plan);

// For the general and multi-tensor families, which also use templates/kernels/pointwise.cuh.

LaunchConfig configure_pointwise(const Plan& plan, const LaunchLimits& limits);

/// `traversal` names a type that `file` defines. `block` is the code for the block's index.
void render_pointwise(const Plan& plan, KernelWriter& writer, std::string_view file,
                      std::string_view traversal, std::string_view block = "blockIdx.x",
                      std::uint64_t prefetched_outputs = 0);
void render_flat(const Plan& plan, KernelWriter& writer, std::string_view block);

}  // namespace kgen::codegen
