#pragma once

#include <memory>
#include <string>

#include "kgen/elementwise.hpp"
#include "kgen/engine.hpp"
#include "kgen/export.h"
#include "kgen/list.hpp"
#include "kgen/operand.hpp"

namespace kgen {

namespace runtime {
struct Trace;
}

struct InspectionTarget {
  /// Such as "sm_90" or "host".
  std::string arch;
  /// Affects only the grid and block that are reported.
  int multiprocessors = 128;
};

/// What a call would run. It needs no GPU and touches no operand's memory. Most calls are one
/// kernel; the text of a call with several covers them in order, and that of an empty call none.
/// Immutable and cheap to copy.
class KGEN_API Inspection {
 public:
  /// Throws InvalidArgument as the call itself would. It compiles nothing.
  Inspection(const Engine& engine, const Elementwise& operation, List<Input> inputs,
             List<View> outputs, const InspectionTarget& target);

  /// The generated CUDA C++, which is the same for every target.
  std::string source() const;
  /// Only the part of it that is particular to this call, with `#include` lines for kgen's library.
  std::string brief_source() const;

  // These compile through the engine's caches, and throw CompileError or Unavailable.

  std::string ptx() const;

  /// The plan in words: the merged layout, the kernel family and why, accesses, grid, registers,
  /// key, and what keeps the call from being faster. With no compiler, it says what it can without
  /// one.
  std::string explain() const;

  /// The same as one JSON object.
  std::string explain_json() const;

 private:
  friend struct runtime::Trace;
  std::shared_ptr<const runtime::Trace> trace_;
};

}  // namespace kgen
