// A context's elementwise calls.
#include "codegen/manifest/manifest.hpp"
#include "kgen/bundle.hpp"
#include "kgen/context.hpp"
#include "runtime/api/context_state.hpp"
#include "runtime/launch/host_copy.hpp"
#include "runtime/launch/prepared.hpp"

namespace kgen {

using runtime::CallScope;

namespace {

/// `calls` is a path or a bundle.
template <class Calls>
void preload_calls(const CallScope& scope, Device device, const Calls& calls) {
  runtime::ContextState& state = runtime::ContextState::of(scope);
  runtime::Preloader& preloader = state.launcher.engine().preloader();
  const std::vector<std::string> lines = preloader.preload(calls, scope.backend().target());
  const bool has_bundles = device.is_cuda() && state.launcher.engine().tiers().has_bundles();
  state.launcher.forget_fallbacks();
  for (const std::string& line : lines) {
    const codegen::ManifestEntry entry = codegen::parse_manifest_line(line);
    if (const codegen::UserSource* const source = entry.source()) {
      if (device.is_cuda()) state.modules.load(scope, source->text, source->fast_math);
      continue;
    }
    const codegen::OwnedOperands bound = entry.call()->bind_placeholders();
    codegen::Schedule schedule = lower(entry, bound);
    for (codegen::Step& step : schedule.steps()) {
      if (has_bundles) state.launcher.load_bundled_generals(scope, step);
      state.launcher.load(scope, step);
    }
  }
}

}  // namespace

void Context::run(const Elementwise& operation, List<Input> inputs, List<View> outputs) const {
  const CallScope scope(*stream_, borrowed_);
  launcher_of(scope).run(scope, codegen::Operation::of(operation), {inputs, outputs});
}

void Context::copy(const View& target, const View& source) const {
  const CallScope scope(*stream_, borrowed_);
  if (runtime::crosses_to_host(device(), target, source)) {
    runtime::copy_across_host(scope, launcher_of(scope), target, source);
    return;
  }
  const Input input(source);
  launcher_of(scope).run(scope, codegen::copy_operation(), {{&input, 1}, {&target, 1}});
}

void Context::reshape_copy(const View& target, const View& source) const {
  const CallScope scope(*stream_, borrowed_);
  const Input input(source);
  launcher_of(scope).run(scope, codegen::reshape_copy_operation(), {{&input, 1}, {&target, 1}});
}

void Context::fill(const View& target, const Scalar& value) const {
  const CallScope scope(*stream_, borrowed_);
  const Input input(value);
  launcher_of(scope).run(scope, codegen::fill_operation(), {{&input, 1}, {&target, 1}});
}

void Context::run_many(const Elementwise& operation, List<OperandSet> sets) const {
  const CallScope scope(*stream_, borrowed_);
  std::vector<codegen::Operands> operands;
  operands.reserve(sets.size());
  for (const OperandSet& set : sets) operands.push_back({set.inputs, set.outputs});
  launcher_of(scope).run_many(scope, codegen::Operation::of(operation), operands);
}

Prepared Context::prepare(const Elementwise& operation, List<Input> inputs,
                          List<View> outputs) const {
  const CallScope scope(*stream_, borrowed_);
  std::shared_ptr<runtime::Launcher> launcher(stream_->state(), &launcher_of(scope));
  return Prepared(std::make_shared<runtime::PreparedCall>(scope, std::move(launcher), operation,
                                                          codegen::Operands{inputs, outputs}));
}

void Context::run(const Prepared& call, List<Argument> inputs, List<void*> outputs) const {
  const CallScope scope(*stream_, borrowed_);
  call.call_->run(scope, launcher_of(scope), inputs, outputs);
}

void Context::preload(const std::string& path) const {
  preload_calls(CallScope(*stream_, borrowed_), device(), path);
}

void Context::preload_bundle(const Bundle& bundle) const {
  preload_calls(CallScope(*stream_, borrowed_), device(), bundle.contents_);
}

}  // namespace kgen
