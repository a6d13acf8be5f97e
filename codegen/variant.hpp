// All that a kernel's source depends on, apart from its operation.
#pragma once

#include <array>
#include <cstdint>

#include "kgen/operand.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

enum class KernelShape : std::uint8_t { Flat, Strided, Tiled };

/// How a thread reaches its lanes of an operand.
enum class Access : std::uint8_t { Scalar, Aligned };

struct OperandVariant {
  Dtype dtype;
  Access access;

  friend bool operator==(const OperandVariant&, const OperandVariant&) = default;
};

struct Variant {
  KernelShape shape;
  FixedVector<OperandVariant, kMaxOperands + 1> operands;

  friend bool operator==(const Variant&, const Variant&) = default;
};

}  // namespace kgen::codegen
