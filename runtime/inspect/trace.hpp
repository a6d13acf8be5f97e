#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "codegen/emit/program.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "kgen/inspection.hpp"
#include "runtime/engine/engine_core.hpp"

namespace kgen::runtime {

/// The launches that a call would make, planned and rendered: what an Inspection holds.
struct Trace {
  struct Launch {
    Elementwise operation;
    codegen::BoundOperands operands;
    codegen::Plan plan;
    codegen::Program program;
  };

  static const Trace& of(const Inspection& handle) noexcept { return *handle.trace_; }

  /// The launch's code, from the caches or the compiler.
  std::shared_ptr<const Image> build(const Launch& launch) const;

  std::shared_ptr<EngineCore> core;
  Elementwise operation;
  Target target;
  unsigned multiprocessors;
  std::vector<Launch> launches{};  ///< The last one writes the outputs.
  std::size_t temporary_bytes = 0;
};

}  // namespace kgen::runtime
