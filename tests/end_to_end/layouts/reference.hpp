// Runs calls on a device and holds every byte against plain loops that know nothing of the planner.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/manifest/call_spec.hpp"
#include "kgen/kgen.hpp"

namespace kgen::test {

using Shape = std::vector<std::int64_t>;

/// What a checked call computes. Apart from Copy, the operands must be unsigned integers.
enum class Job {
  Copy,       ///< The built-in, between equal dtypes.
  Mix,        ///< Every output is a hash of all inputs.
  Sometimes,  ///< The same, but an output is assigned only if a bit of the hash is set.
  Placed,     ///< The hash also takes in `index` and the first and last `coord`.
};

struct Case {
  Job job = Job::Mix;
  std::vector<codegen::OperandSpec> inputs;
  std::vector<codegen::OperandSpec> outputs;
  bool exact = false;

  /// From operands in kgen's notation.
  static Case of(Job job, const std::vector<std::string>& outputs,
                 const std::vector<std::string>& inputs);

  codegen::CallSpec call() const;
};

/// Calls `visit(coordinates, index)` for each element of a shape, in row-major order.
template <class Visit>
void for_each_element(const Shape& shape, Visit visit) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  Shape at(shape.size());
  for (std::int64_t index = 0; index < count; ++index) {
    visit(at, index);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++at[axis] == shape[axis];) at[axis] = 0;
  }
}

/// Where in its storage an operand, broadcast by NumPy's rule, has the element at `at`.
std::int64_t element_offset(const codegen::OperandSpec& operand, const Shape& at);

/// Runs the case on random bytes. Succeeds if the outputs are right, and the gaps in them, the
/// guard bytes round them and the inputs are unchanged. Inputs end where their allocations do, so
/// that a sanitizer sees any read past them.
::testing::AssertionResult runs_correctly(const Context& context, const Case& test);

}  // namespace kgen::test
