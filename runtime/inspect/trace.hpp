#pragma once

#include "kgen/inspection.hpp"
#include "runtime/engine/engine_core.hpp"

namespace kgen::runtime {

/// A call's steps, planned and rendered: what an Inspection holds. It points into itself.
struct Trace {
  Trace(const Engine& engine, Elementwise inspected, codegen::Operands on,
        const InspectionTarget& where)
      : core(EngineCore::of(engine)),
        operation(std::move(inspected)),
        target(Target::parse(where.arch)),
        multiprocessors(static_cast<unsigned>(where.multiprocessors)),
        operands(with_placeholders(on)),
        schedule(lower(codegen::Operation::of(operation), operands.operands())) {
    for (const codegen::Step& step : schedule.steps()) requests.push_back(request_for(step));
  }

  static const Trace& of(const Inspection& handle) noexcept { return *handle.trace_; }

  /// The code of the step with that number, from the caches or the compiler.
  std::shared_ptr<const Image> build(std::size_t step) const {
    return core->inspect(requests[step], target).image;
  }

  std::shared_ptr<EngineCore> core;
  Elementwise operation;
  Target target;
  unsigned multiprocessors;
  codegen::OwnedOperands operands;
  codegen::Schedule schedule;           ///< The last step writes the outputs.
  std::vector<KernelRequest> requests;  ///< One for each step.
};

}  // namespace kgen::runtime
