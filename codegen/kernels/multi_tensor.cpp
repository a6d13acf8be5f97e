#include "codegen/kernels/multi_tensor.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/lower/check.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "codegen/types/overlap.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

/// 4 KiB of arguments: every driver takes that much, and more would slow each launch.
constexpr std::size_t kLaunchWords = 512;

/// After its pointers, a set has its first block and the geometry of a flat walk.
constexpr std::size_t kSetTailWords = 2;

std::size_t words_per_set(const Variant& variant) noexcept {
  return kSetTailWords +
         std::count_if(variant.operands.begin(), variant.operands.end(),
                       [](const OperandVariant& o) { return o.access != Access::Scalar; });
}

void check_independent(const Operation& operation, std::span<const Operands> sets) {
  struct Use {
    Interval interval;
    const View* view;
    std::size_t set;
    bool writes;
  };
  std::vector<Use> uses;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (sets[set].outputs.front().size() == 0) continue;
    for (std::size_t i = 0; i < sets[set].size(); ++i) {
      const View* view = sets[set].view(i);
      if (view != nullptr)
        uses.push_back({interval_of(*view), view, set, i >= sets[set].inputs.size()});
    }
  }
  std::sort(uses.begin(), uses.end(),
            [](const Use& a, const Use& b) { return a.interval.begin < b.interval.begin; });

  std::vector<Use> reads;
  std::vector<Use> writes;
  const auto check_against = [&](std::vector<Use>& open, const Use& use) {
    std::erase_if(open, [&](const Use& other) { return !other.interval.meets(use.interval); });
    for (const Use& other : open) {
      if (other.set == use.set || disjoint(*other.view, *use.view)) continue;
      fail("{}: tensors {} and {} of the lists overlap where one is written; make separate calls",
           operation.label(), std::min(use.set, other.set), std::max(use.set, other.set));
    }
  };
  for (const Use& use : uses) {
    check_against(writes, use);
    if (use.writes) check_against(reads, use);
    (use.writes ? writes : reads).push_back(use);
  }
}

/// Sorts the steps of many calls into groups and lone launches, and holds them back until all
/// temporaries have been asked for.
class Gatherer final : public Steps {
 public:
  Gatherer(const Operation& operation, MultiSteps& steps) : operation_(operation), steps_(steps) {}

  void add(Operands set) {
    const bool plain = !operation_.reshapes && !operation_.uses_coord && !operation_.options.exact;
    if (plain && set.outputs.front().size() != 0 && inputs_at_risk(set) == 0) {
      const Plan plan = make_plan(operation_, set);
      if (plan.variant.walk.family == KernelFamily::Flat && !plan.variant.walk.index64) {
        join_group(set, plan);
        return;
      }
    }
    lower(operation_, set, *this);
  }

  void finish() {
    for (const Lone& lone : lones_) steps_.launch(*lone.operation, lone.operands.operands());
    for (const SetGroup& group : groups_) launch_group(group);
  }

 private:
  struct Lone {
    const Operation* operation;
    BoundOperands operands;
  };

  struct SetGroup {
    Operands first;
    Variant variant;
    std::vector<std::uint64_t> scalars;
    std::vector<std::uint64_t> sets;
    std::size_t count = 0;
    std::uint64_t blocks = 0;
  };

  void* temporary(std::size_t bytes) override { return steps_.temporary(bytes); }

  void launch(const Operation& operation, Operands operands) override {
    lones_.push_back({&operation,
                      {{operands.inputs.begin(), operands.inputs.end()},
                       {operands.outputs.begin(), operands.outputs.end()}}});
  }

  void join_group(Operands set, const Plan& plan) {
    scalars_.clear();
    pointers_.clear();
    const std::uint64_t* word = plan.arguments.data();
    for (const OperandVariant& operand : plan.variant.operands) {
      auto& words = operand.access == Access::Scalar ? scalars_ : pointers_;
      for (std::size_t i = 0; i < argument_words(operand); ++i) words.push_back(*word++);
    }
    SetGroup& group = group_for(set, plan.variant);
    group.sets.insert(group.sets.end(), pointers_.begin(), pointers_.end());
    group.sets.push_back(group.blocks);
    group.sets.push_back(plan.geometry().front());
    group.blocks += (plan.work - 1) / most_threads(plan.variant) + 1;
    ++group.count;
  }

  /// The group with this kernel and these scalars that still has room.
  SetGroup& group_for(Operands set, const Variant& variant) {
    const auto append = [&](const auto* items, std::size_t count) {
      key_.append(reinterpret_cast<const char*>(items), count * sizeof *items);
    };
    key_.clear();
    append(&variant.walk, 1);
    append(variant.operands.data(), variant.operands.size());
    append(scalars_.data(), scalars_.size());

    const auto [entry, is_new] = open_.try_emplace(key_, 0);
    if (is_new || groups_[entry->second].count == sets_per_launch(operation_, variant)) {
      entry->second = groups_.size();
      groups_.push_back({set, variant, scalars_, {}});
    }
    return groups_[entry->second];
  }

  void launch_group(const SetGroup& group) {
    Plan plan;
    plan.variant = group.variant;
    plan.variant.walk.family = KernelFamily::Multi;
    plan.work = group.blocks;
    plan.geometry_start = group.scalars.size() + (operation_.can_fail ? kCheckReportWords : 0);
    plan.arguments.resize(plan.geometry_start + 1 +
                          sets_per_launch(operation_, plan.variant) * words_per_set(plan.variant));
    std::fill(plan.arguments.begin(), plan.arguments.end(), 0);
    std::copy(group.scalars.begin(), group.scalars.end(), plan.arguments.begin());
    plan.arguments[plan.geometry_start] = group.count;
    std::copy(group.sets.begin(), group.sets.end(), &plan.arguments[plan.geometry_start + 1]);
    steps_.launch_group(operation_, group.first, plan);
  }

  const Operation& operation_;
  MultiSteps& steps_;
  std::vector<Lone> lones_;
  std::vector<SetGroup> groups_;
  std::unordered_map<std::string, std::size_t> open_;
  std::vector<std::uint64_t> scalars_;   // Of the set at hand.
  std::vector<std::uint64_t> pointers_;  // Likewise.
  std::string key_;                      // Likewise.
};

}  // namespace

std::size_t sets_per_launch(const Operation& operation, const Variant& variant) noexcept {
  std::size_t shared = 1 + (operation.can_fail ? kCheckReportWords : 0);
  for (const OperandVariant& operand : variant.operands) {
    if (operand.access == Access::Scalar) shared += argument_words(operand);
  }
  return (kLaunchWords - shared) / words_per_set(variant);
}

void lower_multi(const Operation& operation, std::span<const Operands> sets, MultiSteps& steps) {
  for (std::size_t i = 0; i < sets.size(); ++i) {
    try {
      check_call(operation, sets[i]);
    } catch (const InvalidArgument& error) {
      fail("tensor {} of the lists: {}", i, error.what());
    }
  }
  check_independent(operation, sets);

  Gatherer gatherer(operation, steps);
  for (const Operands& set : sets) gatherer.add(set);
  gatherer.finish();
}

}  // namespace kgen::codegen
