// What `lower` makes of a call. Running, preparing, warming and inspecting all read it.
#pragma once

#include <optional>

#include "codegen/kernels/choose.hpp"

namespace kgen::codegen {

/// One kernel, with the call that it carries out.
struct Step {
  /// An operand that lies at the start of one of the schedule's temporaries.
  struct TemporaryUse {
    std::size_t operand;
    std::size_t temporary;
  };

  /// On the caller's own operands.
  explicit Step(const Call& whole) : call(whole), plan(make_plan(call)) {}

  /// On operands that lowering made up.
  Step(const Operation& operation, OwnedOperands operands, std::vector<TemporaryUse> uses)
      : owned(std::move(operands)),
        temporaries(std::move(uses)),
        call(operation, owned.operands()),
        plan(make_plan(call)) {}

  /// For many calls at once, of which `first` is one.
  Step(const Call& first, Plan group) : call(first), plan(std::move(group)), is_group(true) {}

  Step(Step&&) noexcept = default;  // A copy's call would point into the original.

  OwnedOperands owned;
  std::vector<TemporaryUse> temporaries;
  Call call;
  Plan plan;
  bool is_group = false;
};

/// Steps in the order in which they must run, and the temporaries that they need. It borrows the
/// operation and the operands that it was made from. One step takes no allocation.
class Schedule {
 public:
  Schedule() noexcept {}  // NOLINT(modernize-use-equals-default): that would clear the inline step.

  std::span<Step> steps() noexcept { return only_ ? std::span(&*only_, 1) : several_; }
  std::span<const Step> steps() const noexcept { return const_cast<Schedule*>(this)->steps(); }

  /// The bytes of each. Until `bind_temporaries`, they all lie at one placeholder address.
  const std::vector<std::size_t>& temporaries() const noexcept { return temporaries_; }

  template <class... Parts>
  void add_step(Parts&&... parts) {
    if (only_) several_.push_back(std::move(*only_));
    only_.reset();
    if (several_.empty()) {
      only_.emplace(std::forward<Parts>(parts)...);
    } else {
      several_.emplace_back(std::forward<Parts>(parts)...);
    }
  }

  /// Returns its number.
  std::size_t add_temporary(std::size_t bytes) {
    temporaries_.push_back(bytes);
    return temporaries_.size() - 1;
  }

  /// Gives the temporaries device memory, aligned to 256 bytes.
  void bind_temporaries(std::span<void* const> addresses) noexcept {
    for (Step& step : steps()) {
      for (const auto [operand, temporary] : step.temporaries) {
        step.owned.move_view(operand, addresses[temporary]);
        set_operands(step.plan.arguments.words().data(), step.call.operands);
      }
    }
  }

 private:
  std::optional<Step> only_;
  std::vector<Step> several_;
  std::vector<std::size_t> temporaries_;
};

}  // namespace kgen::codegen
