// From a call as the user made it to the kernels that carry it out.
#pragma once

#include "codegen/lower/schedule.hpp"

namespace kgen::codegen {

/// Checks a call and gives its steps: none if it is empty, usually one, and more if an input
/// overlaps an output or a reshape needs a temporary. Throws InvalidArgument. It reads no memory,
/// and does not check where the operands live.
Schedule lower(const Operation& operation, Operands operands);

enum class Grouping : bool { Off, On };

/// The same for one operation on many sets of operands, none of which may write what another reads
/// or writes. With grouping, flat sets that share dtypes and scalars share steps.
Schedule lower_many(const Operation& operation, std::span<const Operands> sets,
                    Grouping grouping = Grouping::On);

/// The operands, with a placeholder address for each null one.
OwnedOperands with_placeholders(Operands operands);

}  // namespace kgen::codegen
