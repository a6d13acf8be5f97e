#include "runtime/launch/schedule.hpp"

#include "runtime/stream/reachability.hpp"

namespace kgen::runtime {

void* nowhere(std::size_t number) noexcept {
  return reinterpret_cast<void*>((number + 1) << 56);
}

codegen::BoundOperands placed(codegen::Operands operands) {
  std::size_t number = 0;
  const auto place = [&](const View& view) {
    if (view.data() != nullptr) return view;
    View::Pointer address = nowhere(number++ % kMaxOperands);
    address.read_only = view.read_only();
    return view.at(address);
  };
  codegen::BoundOperands bound;
  for (const Input& input : operands.inputs) {
    bound.inputs.push_back(input.view() != nullptr ? place(*input.view()) : input);
  }
  for (const View& output : operands.outputs) bound.outputs.push_back(place(output));
  return bound;
}

void Schedule::add(const codegen::Operation& operation, codegen::Operands operands) {
  operation_ = &operation;
  codegen::lower(operation, operands, *this);
}

void Schedule::add_many(const codegen::Operation& operation,
                        std::span<const codegen::Operands> sets) {
  if (purpose_ == Purpose::Run) {
    for (const codegen::Operands& set : sets) check_reachable(scope_, operation, set);
  }
  operation_ = &operation;
  const std::size_t earlier = steps_.size();
  codegen::lower_multi(operation, sets, *this);
  if (!std::exchange(group_unavailable_, false)) return;
  // Compiling is denied and a group's kernel was never built, so each set takes a launch.
  steps_.resize(earlier);
  for (const codegen::Operands& set : sets) add(operation, set);
}

void Schedule::launch() {
  for (Step& step : steps_) {
    scope_.launcher().launch(scope_, *step.ready.kernel, step.ready.shape, step.arguments);
  }
}

void* Schedule::temporary(std::size_t bytes) {
  if (purpose_ == Purpose::Load) return nowhere(kMaxOperands);
  refuse_staging_in_capture(scope_, *operation_);
  return temporaries_.get(bytes);
}

void Schedule::launch(const codegen::Operation& operation, codegen::Operands operands) {
  codegen::Plan plan = codegen::make_plan(operation, operands);
  Launcher::Ready ready = scope_.launcher().ready(scope_, operation, operands, plan);
  steps_.push_back({std::move(ready), {plan.arguments.begin(), plan.arguments.end()}});
}

void Schedule::launch_group(const codegen::Operation& operation, codegen::Operands first,
                            const codegen::Plan& plan) {
  if (group_unavailable_) return;
  codegen::Plan copy = plan;
  Launcher::Ready ready = scope_.launcher().ready_group(scope_, operation, first, copy);
  group_unavailable_ = ready.kernel == nullptr;
  steps_.push_back({std::move(ready), {copy.arguments.begin(), copy.arguments.end()}});
}

}  // namespace kgen::runtime
