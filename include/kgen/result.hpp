// The dtype and shape of a call's result, for callers that allocate the output.
#pragma once

#include <cstdint>
#include <vector>

#include "kgen/dtype.hpp"
#include "kgen/elementwise.hpp"
#include "kgen/export.h"
#include "kgen/list.hpp"
#include "kgen/operand.hpp"

namespace kgen {

/// The dtype that two dtypes promote to. Throws InvalidArgument for u64 with a signed integer.
KGEN_API Dtype promote(Dtype a, Dtype b);

struct Result {
  Dtype dtype;
  std::vector<std::int64_t> shape;
};

/// The inputs' broadcast shape, and the built-in's result dtype. For an expression, the dtype is
/// the one that its views promote to, or its scalars if it has no view. A built-in that reduces has
/// 1 on the axes that `over` gave it, except a softmax. No memory is read. Throws InvalidArgument
/// if the operation does not take these inputs.
KGEN_API Result result_of(const Elementwise& operation, List<Input> inputs);

/// The shape alone, for a caller who chooses the dtype. The inputs' dtypes need not promote.
KGEN_API std::vector<std::int64_t> result_shape(const Elementwise& operation, List<Input> inputs);

}  // namespace kgen
