// A context's elementwise calls.
#include "codegen/manifest/manifest.hpp"
#include "kgen/context.hpp"
#include "runtime/launch/host_copy.hpp"
#include "runtime/launch/schedule.hpp"
#include "runtime/stream/stream.hpp"

namespace kgen {

using runtime::CallScope;

void Context::run(const Elementwise& operation, List<Input> inputs, List<View> outputs) const {
  const CallScope scope(*stream_, borrowed_);
  scope.launcher().run(scope, codegen::Operation::of(operation), {inputs, outputs});
}

void Context::copy(const View& target, const View& source) const {
  const CallScope scope(*stream_, borrowed_);
  if (runtime::crosses_to_host(device(), target, source)) {
    runtime::copy_across_host(scope, target, source);
    return;
  }
  const Input input(source);
  scope.launcher().run(scope, codegen::copy_operation(), {{&input, 1}, {&target, 1}});
}

void Context::reshape_copy(const View& target, const View& source) const {
  const CallScope scope(*stream_, borrowed_);
  const Input input(source);
  scope.launcher().run(scope, codegen::reshape_copy_operation(), {{&input, 1}, {&target, 1}});
}

void Context::fill(const View& target, const Scalar& value) const {
  const CallScope scope(*stream_, borrowed_);
  const Input input(value);
  scope.launcher().run(scope, codegen::fill_operation(), {{&input, 1}, {&target, 1}});
}

void Context::run_many(const Elementwise& operation, List<OperandSet> sets) const {
  const CallScope scope(*stream_, borrowed_);
  std::vector<codegen::Operands> operands;
  operands.reserve(sets.size());
  for (const OperandSet& set : sets) operands.push_back({set.inputs, set.outputs});
  runtime::Schedule schedule(scope, runtime::Schedule::Purpose::Run);
  schedule.add_many(codegen::Operation::of(operation), operands);
  schedule.launch();
}

void Context::preload(const std::string& path) const {
  const CallScope scope(*stream_, borrowed_);
  runtime::Launcher& launcher = scope.launcher();
  for (const std::string& line : launcher.engine().preload(path, scope.backend().target())) {
    const codegen::ManifestEntry entry = codegen::parse_manifest_line(line);
    if (const codegen::UserSource* const source = entry.source()) {
      if (device().is_cuda()) launcher.module_for(scope, source->text, source->fast_math);
      continue;
    }
    const codegen::Operation& operation = codegen::Operation::of(entry.call()->operation);
    const codegen::BoundOperands bound = entry.call()->bind_nowhere();
    const codegen::Operands operands = bound.operands();
    runtime::Schedule schedule(scope, runtime::Schedule::Purpose::Load);
    if (entry.multi) {
      schedule.add_many(operation, {&operands, 1});
    } else {
      schedule.add(operation, operands);
    }
  }
}

}  // namespace kgen
