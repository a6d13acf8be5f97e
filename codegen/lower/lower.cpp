#include "codegen/lower/lower.hpp"

#include <deque>
#include <unordered_map>

#include "codegen/kernels/multi_tensor.hpp"
#include "codegen/lower/check.hpp"
#include "codegen/lower/reshape.hpp"
#include "codegen/ops/builtins.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

void* temporary_address() noexcept {
  return placeholder_address(kMaxOperands);
}

/// Returns the number of a new temporary for the elements of a view.
std::size_t add_temporary(const Operation& operation, const View& view, Schedule& schedule) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(view.size(), info(view.dtype()).size, &bytes)) {
    fail("{}: a temporary of {} elements is over the limit of 2^62 bytes", operation.label(),
         view.size());
  }
  return schedule.add_temporary(bytes);
}

/// An input's distinct elements, and a dense temporary for them with its axes in the same order.
ViewPair dense_copy_of(const View& input, Device device) {
  std::vector<std::int64_t> shape(input.rank(), 1);
  std::vector<std::int64_t> strides(input.rank());
  std::int64_t stride = 1;
  for (const std::size_t axis : axes_by_stride(input)) {
    shape[axis] = input.shape()[axis];
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return {View(input.data(), input.dtype(), shape, input.strides(), input.location()),
          View(temporary_address(), input.dtype(), shape, strides, device)};
}

/// Copies each input that the call might overwrite to a temporary, and makes the call on those.
void lower_with_copies(const Call& call, std::uint64_t overwritten, Schedule& schedule) {
  const Device device = call.operands.outputs.front().location().device;
  OwnedOperands operands = OwnedOperands::copy_of(call.operands);
  std::vector<Step::TemporaryUse> uses;
  for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
    if ((overwritten >> i & 1) == 0) continue;
    const ViewPair copy = dense_copy_of(*operands.inputs[i].view(), device);
    const std::size_t temporary = add_temporary(call.operation, copy.source, schedule);
    schedule.add_step(copy_operation(), OwnedOperands{{copy.source}, {copy.target}},
                      std::vector<Step::TemporaryUse>{{1, temporary}});
    operands.inputs[i] = View(copy.target.data(), copy.target.dtype(),
                              call.operands.view(i)->shape(), copy.target.strides(), device);
    uses.push_back({i, temporary});
  }
  schedule.add_step(call.operation, std::move(operands), std::move(uses));
}

void lower_reshape(const Operation& operation, const View& source, const View& target,
                   Schedule& schedule) {
  // Once the shapes agree it is a copy, and can share the kernels of one.
  const bool plain = !operation.options.exact && !operation.options.fast_math;
  const Operation& copy = plain ? copy_operation() : operation;
  if (const std::optional<ViewPair> pair = common_refinement(source, target)) {
    const Input input(pair->source);
    const Call call(copy, {{&input, 1}, {&pair->target, 1}});
    return lower_with_copies(call, overwritten_inputs(call), schedule);
  }
  const std::size_t temporary = add_temporary(operation, source, schedule);
  const auto dense = [&](const View& like) {
    return View(temporary_address(), source.dtype(), like.shape(), target.location().device);
  };
  schedule.add_step(copy_operation(), OwnedOperands{{source}, {dense(source)}},
                    std::vector<Step::TemporaryUse>{{1, temporary}});
  schedule.add_step(copy, OwnedOperands{{dense(target)}, {target}},
                    std::vector<Step::TemporaryUse>{{0, temporary}});
}

// Other calls have their dtypes checked when their kernel is rendered.
void check_dtypes_of_empty_call(const Call& call) {
  if (call.operation.builtin.empty()) return;
  FixedVector<Dtype, kMaxOperands> dtypes;
  for (const Input& input : call.operands.inputs) dtypes.push_back(input.dtype());
  result_dtype(builtin_named(call.operation.builtin), dtypes);
}

void lower_checked(const Call& call, Schedule& schedule) {
  const Operands operands = call.operands;
  if (call.domain.has_no_rows()) {
    check_dtypes_of_empty_call(call);
  } else if (call.operation.reshapes && operands.view(0) != nullptr) {
    lower_reshape(call.operation, *operands.view(0), operands.outputs.front(), schedule);
  } else if (const std::uint64_t overwritten = overwritten_inputs(call); overwritten != 0) {
    lower_with_copies(call, overwritten, schedule);
  } else {
    schedule.add_step(call);
  }
}

/// Gathers calls into as few groups as it can.
class Grouper {
 public:
  /// False if the call needs steps of its own.
  bool add(const Call& call) {
    if (call.operation.reshapes || call.operation.reduces() || call.domain.has_no_rows() ||
        overwritten_inputs(call) != 0) {
      return false;
    }
    const Plan plan = make_plan(call);
    if (!TensorGroup::make_key(call, plan, key_)) return false;
    if (key_ != last_key_) {
      last_key_ = key_;
      last_open_ = &open_[key_];
    }
    if (*last_open_ == nullptr || (*last_open_)->is_full())
      *last_open_ = &groups_.emplace_back(call, plan);
    (*last_open_)->add(plan);
    return true;
  }

  const std::deque<TensorGroup>& groups() const noexcept { return groups_; }

 private:
  std::deque<TensorGroup> groups_;
  std::unordered_map<std::string, TensorGroup*> open_;  // The last group with each key.
  std::string key_;                                     // Kept for its capacity.
  std::string last_key_;                                // Neighbours usually have the same.
  TensorGroup** last_open_ = nullptr;
};

}  // namespace

Schedule lower(const Operation& operation, Operands operands) {
  const Call call(operation, operands);
  check_call(call);
  Schedule schedule;
  lower_checked(call, schedule);
  return schedule;
}

Schedule lower_many(const Operation& operation, std::span<const Operands> sets, Grouping grouping) {
  Schedule schedule;
  Grouper grouper;
  IndependenceCheck independence;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    try {
      const Call call(operation, sets[i]);
      check_call(call);
      independence.add(call, i);
      if (grouping == Grouping::Off || !grouper.add(call)) lower_checked(call, schedule);
    } catch (const InvalidArgument& error) {
      fail("tensor {} of the lists: {}", i, error.what());
    }
  }
  independence.check(operation);
  for (const TensorGroup& group : grouper.groups())
    schedule.add_step(group.first(), group.finish());
  return schedule;
}

OwnedOperands with_placeholders(Operands operands) {
  OwnedOperands owned = OwnedOperands::copy_of(operands);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const View* view = operands.view(i);
    if (view == nullptr || view->data() != nullptr) continue;
    View::Pointer address = placeholder_address(i);
    address.read_only = view->read_only();
    owned.move_view(i, address);
  }
  return owned;
}

}  // namespace kgen::codegen
