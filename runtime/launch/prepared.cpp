#include "runtime/launch/prepared.hpp"

#include "runtime/stream/reachability.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {

PreparedCall::PreparedCall(const CallScope& scope, std::shared_ptr<Launcher> launcher,
                           Elementwise operation, codegen::Operands operands)
    : launcher_(std::move(launcher)),
      operation_(std::move(operation)),
      operands_(with_placeholders(operands)) {
  // A checked context looks at each launch's own pointers instead.
  const bool checked = scope.state().checked;
  operands = operands_.operands();
  if (!checked) check_reachable(scope, this->operation(), operands);
  codegen::Schedule schedule = lower(this->operation(), operands);
  for (codegen::Step& step : schedule.steps()) {
    const Launcher::Loaded loaded = launcher_->load(scope, step);
    kernels_.push_back(loaded.kernel);
    if (schedule.steps().size() == 1 && !checked && CachedLaunch::can_hold(operands, step.plan)) {
      cached_.emplace().assign(step.call, step.plan, loaded.config);
      cached_->allow_in_place(step.call);
    }
  }
}

void PreparedCall::run(const CallScope& scope, Launcher& launcher, List<Argument> inputs,
                       List<void*> outputs) const {
  check_arguments(inputs, outputs);
  if (&launcher != launcher_.get() || !launch_cached(scope, inputs, outputs)) [[unlikely]]
    plan_again(scope, launcher, inputs, outputs);
}

void PreparedCall::plan_again(const CallScope& scope, Launcher& launcher, List<Argument> inputs,
                              List<void*> outputs) const {
  codegen::OwnedOperands bound = operands_;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const View* const view = operands_.inputs[i].view();
    bound.inputs[i] = view != nullptr ? Input(view->at(inputs[i].address())) : inputs[i].scalar();
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) bound.move_view(inputs.size() + i, outputs[i]);
  launcher.run(scope, operation(), bound.operands());
}

void PreparedCall::check_arguments(List<Argument> inputs, List<void*> outputs) const {
  if (inputs.size() != operands_.inputs.size() || outputs.size() != operands_.outputs.size()) {
    fail("{}: it was prepared with {} inputs and {} outputs, not {} and {}", operation().label(),
         operands_.inputs.size(), operands_.outputs.size(), inputs.size(), outputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Argument::Kind kind = inputs[i].kind();
    if (const Scalar* scalar = operands_.inputs[i].scalar()) {
      if (kind == Argument::Kind::Scalar && inputs[i].scalar().dtype() == scalar->dtype()) continue;
      fail("{}: input {} was prepared as a scalar of dtype {}; pass one", operation().label(), i,
           kgen::name_of(scalar->dtype()));
    }
    if (kind != Argument::Kind::Pointer && kind != Argument::Kind::ConstPointer) {
      fail("{}: input {} was prepared as a view; pass a pointer", operation().label(), i);
    }
  }
}

bool PreparedCall::launch_cached(const CallScope& scope, List<Argument> inputs,
                                 List<void*> outputs) const {
  if (!cached_ || kernels_.front()->epoch != scope.epoch()) return false;
  CachedWords arguments = cached_->arguments();
  std::uint64_t* word = arguments.data();
  for (const Argument& input : inputs) {
    word = input.kind() == Argument::Kind::Scalar ? codegen::put_operand(word, input.scalar())
                                                  : codegen::put_operand(word, input.address());
  }
  for (const void* const output : outputs) word = codegen::put_operand(word, output);
  if (!cached_->accepts(arguments.data())) return false;
  launcher_->launch(scope, *kernels_.front(), cached_->config(), arguments);
  return true;
}

}  // namespace kgen::runtime
