// Prepared calls.
#include <algorithm>
#include <cstring>

#include "codegen/manifest/call_spec.hpp"
#include "kgen/context.hpp"
#include "runtime/launch/schedule.hpp"
#include "runtime/stream/reachability.hpp"
#include "runtime/stream/stream.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace runtime {

/// Immutable once made, so launching it takes no lock.
class PreparedCall {
 public:
  PreparedCall(const CallScope& scope, std::shared_ptr<ContextState> state,
               const Elementwise& operation, List<Input> inputs, List<View> outputs);

  void run(const CallScope& scope, List<Argument> inputs, List<void*> outputs) const;

 private:
  /// What an input must be: a pointer, or a scalar of some dtype.
  using Expected = std::optional<Dtype>;

  const codegen::Operation& operation() const { return codegen::Operation::of(operation_); }
  void make_recipe(const CallScope& scope);
  void check_arguments(List<Argument> inputs, List<void*> outputs) const;
  bool follow_recipe(const CallScope& scope, List<Argument> inputs, List<void*> outputs) const;
  void replan(const CallScope& scope, List<Argument> inputs, List<void*> outputs) const;

  std::shared_ptr<ContextState> state_;
  Elementwise operation_;
  codegen::BoundOperands operands_;
  std::vector<Expected> expected_;
  std::vector<std::shared_ptr<Kernel>> kernels_;
  std::optional<CachedLaunch> recipe_;  // For the first kernel, if the call takes only that.
};

PreparedCall::PreparedCall(const CallScope& scope, std::shared_ptr<ContextState> state,
                           const Elementwise& operation, List<Input> inputs, List<View> outputs)
    : state_(std::move(state)), operation_(operation), operands_(placed({inputs, outputs})) {
  for (const Input& input : inputs) {
    expected_.push_back(input.view() != nullptr ? Expected() : input.dtype());
  }

  // A checked context looks at each launch's own pointers instead.
  if (!state_->checked) check_reachable(scope, this->operation(), operands_.operands());
  Schedule schedule(scope, Schedule::Purpose::Load);
  schedule.add(this->operation(), operands_.operands());
  for (const Schedule::Step& step : schedule.steps()) kernels_.push_back(step.ready.kernel);
  if (kernels_.size() == 1 && !state_->checked) make_recipe(scope);
}

void PreparedCall::make_recipe(const CallScope& scope) {
  struct OnlyStep final : codegen::Steps {
    OnlyStep(PreparedCall& prepared, const CallScope& on) : call(prepared), scope(on) {}

    void* temporary(std::size_t /*bytes*/) override { return nullptr; }
    void launch(const codegen::Operation& operation, codegen::Operands operands) override {
      codegen::Plan plan = codegen::make_plan(operation, operands);
      const Launcher::Ready ready = scope.launcher().ready(scope, operation, operands, plan);
      if (!CachedLaunch::can_hold(operands, plan)) return;
      call.kernels_.front() = ready.kernel;
      call.recipe_.emplace().assign(operands, plan, ready.shape);
      call.recipe_->allow_in_place(operands);
    }

    PreparedCall& call;
    const CallScope& scope;
  } step(*this, scope);
  codegen::lower(operation(), operands_.operands(), step);
}

void PreparedCall::run(const CallScope& scope, List<Argument> inputs, List<void*> outputs) const {
  check_arguments(inputs, outputs);
  if (!follow_recipe(scope, inputs, outputs)) replan(scope, inputs, outputs);
}

void PreparedCall::check_arguments(List<Argument> inputs, List<void*> outputs) const {
  if (inputs.size() != expected_.size() || outputs.size() != operands_.outputs.size()) {
    fail("{}: it was prepared with {} inputs and {} outputs, not {} and {}", operation().label(),
         expected_.size(), operands_.outputs.size(), inputs.size(), outputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Argument::Kind kind = inputs[i].kind();
    if (const Expected dtype = expected_[i]) {
      if (kind == Argument::Kind::Scalar && inputs[i].scalar().dtype() == *dtype) continue;
      fail("{}: input {} was prepared as a scalar of dtype {}; pass one", operation().label(), i,
           kgen::name_of(*dtype));
    }
    if (kind != Argument::Kind::Pointer && kind != Argument::Kind::ConstPointer) {
      fail("{}: input {} was prepared as a view; pass a pointer", operation().label(), i);
    }
  }
}

bool PreparedCall::follow_recipe(const CallScope& scope, List<Argument> inputs,
                                 List<void*> outputs) const {
  if (!recipe_ || &scope.state() != state_.get()) return false;
  const Kernel& kernel = *kernels_.front();
  if (kernel.epoch != scope.epoch()) return false;

  CachedWords arguments = recipe_->arguments();
  std::uint64_t* word = arguments.data();
  for (const Argument& input : inputs) {
    if (input.kind() != Argument::Kind::Scalar) {
      *word++ = reinterpret_cast<std::uintptr_t>(input.address());
      continue;
    }
    const std::byte* const bits = input.scalar().bits().data();
    std::memcpy(word++, bits, sizeof *word);
    if (input.scalar().dtype() == Dtype::C128)
      std::memcpy(word++, bits + sizeof *word, sizeof *word);
  }
  for (void* const output : outputs) *word++ = reinterpret_cast<std::uintptr_t>(output);
  if (!recipe_->admits(arguments.data())) return false;
  scope.launcher().launch(scope, kernel, recipe_->shape(), arguments);
  return true;
}

void PreparedCall::replan(const CallScope& scope, List<Argument> inputs,
                          List<void*> outputs) const {
  codegen::BoundOperands bound = operands_;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const View* const view = operands_.inputs[i].view();
    bound.inputs[i] = view != nullptr ? Input(view->at(inputs[i].address())) : inputs[i].scalar();
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    bound.outputs[i] = operands_.outputs[i].at(outputs[i]);
  }
  scope.launcher().run(scope, operation(), bound.operands());
}

}  // namespace runtime

Prepared Context::prepare(const Elementwise& operation, List<Input> inputs,
                          List<View> outputs) const {
  const runtime::CallScope scope(*stream_, borrowed_);
  return Prepared(
      std::make_shared<runtime::PreparedCall>(scope, stream_->state(), operation, inputs, outputs));
}

void Context::run(const Prepared& call, List<Argument> inputs, List<void*> outputs) const {
  call.call_->run(runtime::CallScope(*stream_, borrowed_), inputs, outputs);
}

}  // namespace kgen
