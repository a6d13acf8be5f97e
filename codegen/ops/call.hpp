#pragma once

#include <optional>

#include "codegen/ops/operation.hpp"
#include "codegen/types/domain.hpp"
#include "codegen/types/operands.hpp"
#include "codegen/types/overlap.hpp"

namespace kgen::codegen {

/// A bit for each axis of the domain that the operation reduces. Throws InvalidArgument if it has
/// no axes, or one is out of range or repeated.
std::uint32_t reduced_axes(const Operation& operation, const Domain& domain);

/// The first of an indexed operand's subscripted axes: 0, except in `take` and `take_along_axis`.
std::size_t subscripted_axis(const Operation& operation, const View& view);

/// The part of an array that is broadcast against the call's shape: for an indexed operand, what
/// its subscripts leave. `i` is its number. Throws InvalidArgument if an indexed operand is a
/// scalar or has too few axes. Nothing for any other scalar.
std::optional<View> broadcast_part(const Operation& operation, Operands operands, std::size_t i);

/// An operation on operands, both borrowed: what every later phase reads. The domain means
/// something only if the call passes `check_call`.
struct Call {
  Call(const Operation& what, Operands on) : operation(what), operands(on) {
    if (operands.inputs.size() != operation.inputs.size() ||
        operands.outputs.size() != operation.outputs.size()) {
      refuse_counts();
    }
    ranges.resize(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const View* const view = operands.view(i);
      ranges[i] = view != nullptr ? byte_range_of(*view) : ByteRange{0, 0};
      if (i != 0 || !operation.reshapes)
        with_part(i, [this](const View& part) { broadcasts &= domain.include(part) < 0; });
    }
    if (operation.reduces()) domain.reduced = reduced_axes(operation, domain);
  }

  /// Calls `visit` with an operand's broadcast part, unless it is a scalar.
  template <class Visit>
  [[gnu::always_inline]] void with_part(std::size_t i, Visit visit) const {
    if (operation.indexed != 0) [[unlikely]]
      return with_part_if_indexed(i, visit);
    if (const View* view = operands.view(i)) visit(*view);
  }

  /// The number of the first output that is not indexed, or of operands if all are.
  std::size_t first_plain_output() const noexcept {
    std::size_t i = operands.inputs.size();
    while (i < operands.size() && operation.is_indexed(i)) ++i;
    return i;
  }

  const Operation& operation;
  Operands operands;
  Domain domain;
  bool broadcasts = true;                       ///< No two operands' shapes conflict.
  FixedVector<ByteRange, kMaxOperands> ranges;  ///< Of each operand; empty for a scalar.

 private:
  template <class Visit>
  [[gnu::noinline]] void with_part_if_indexed(std::size_t i, Visit visit) const {
    if (const std::optional<View> part = broadcast_part(operation, operands, i)) visit(*part);
  }

  [[noreturn]] void refuse_counts() const;
};

}  // namespace kgen::codegen
