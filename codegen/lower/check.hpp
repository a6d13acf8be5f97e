// What makes a call wrong.
#pragma once

#include "codegen/ops/call.hpp"
#include "codegen/types/conflict.hpp"

namespace kgen::codegen {

/// Throws InvalidArgument unless the operands' shapes agree, their pointers are aligned and the
/// outputs can be written, each address once.
void check_call(const Call& call);

/// Collects the checked calls of a multi-tensor call.
class IndependenceCheck {
 public:
  void add(const Call& call, std::size_t set);

  /// Throws InvalidArgument if one of them writes what another reads or writes.
  void check(const Operation& operation) const;

 private:
  std::vector<ViewUse> uses_;
};

/// Whether an input needs no copy if it is the very same view as an output, by their numbers.
bool may_be_in_place(const Call& call, std::size_t input, std::size_t output) noexcept;

/// One bit for each input of a checked, non-empty call that writing the outputs might change
/// before it is read.
std::uint64_t overwritten_inputs(const Call& call) noexcept;

}  // namespace kgen::codegen
