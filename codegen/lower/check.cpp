#include "codegen/lower/check.hpp"

#include <fmt/format.h>

#include "codegen/types/conflict.hpp"
#include "codegen/types/dtype.hpp"
#include "codegen/types/overlap.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

bool broadcasts(const View& input, const View& output) noexcept {
  if (input.rank() > output.rank()) return false;
  const auto target = output.shape().last(input.rank());
  return std::equal(target.begin(), target.end(), input.shape().begin(),
                    [](std::int64_t to, std::int64_t from) { return from == to || from == 1; });
}

class CallChecker {
 public:
  explicit CallChecker(const Call& call) noexcept
      : operation_(call.operation), operands_(call.operands) {}

  void check() const {
    check_counts();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const View* view = operands_.view(i);
      if (view == nullptr) {
        check_scalar();
        continue;
      }
      if (i < operands_.inputs.size()) {
        check_input(i, *view);
      } else {
        check_output(i, *view);
      }
      if (first_output().size() != 0) check_pointer(i, *view);
    }
    if (first_output().size() != 0) check_writes();
  }

 private:
  const View& first_output() const noexcept { return operands_.outputs.front(); }

  /// Such as "input x=f32[8]".
  std::string describe(std::size_t i) const {
    const std::size_t inputs = operands_.inputs.size();
    const View& view = *operands_.view(i);
    return fmt::format("{} {}={}[{}]", i < inputs ? "input" : "output", operation_.operand_name(i),
                       info(view.dtype()).name, fmt::join(view.shape(), ","));
  }

  void check_counts() const {
    if (operands_.inputs.size() == operation_.inputs.size() &&
        operands_.outputs.size() == operation_.outputs.size()) {
      return;
    }
    fail("{}: takes {} input(s) and {} output(s), but was given {} and {}", operation_.label(),
         operation_.inputs.size(), operation_.outputs.size(), operands_.inputs.size(),
         operands_.outputs.size());
  }

  void check_scalar() const {
    if (!operation_.reshapes || first_output().size() == 1) return;
    fail("{}: a scalar is 1 element, but {} has {}; fill repeats a value", operation_.label(),
         describe(operands_.inputs.size()), first_output().size());
  }

  void check_input(std::size_t i, const View& view) const {
    const std::size_t output = operands_.inputs.size();
    if (operation_.reshapes) {
      if (view.size() == first_output().size()) return;
      fail("{}: {} has {} elements, but {} has {}", operation_.label(), describe(i), view.size(),
           describe(output), first_output().size());
    }
    if (!broadcasts(view, first_output())) {
      fail(
          "{}: {} does not broadcast to {}; counting from the last axis, each of its extents must "
          "be the output's or 1",
          operation_.label(), describe(i), describe(output));
    }
  }

  void check_output(std::size_t i, const View& view) const {
    if (view.read_only()) fail("{}: {} is read-only", operation_.label(), describe(i));
    const auto shape = first_output().shape();
    if (&view != &first_output() &&
        !std::equal(shape.begin(), shape.end(), view.shape().begin(), view.shape().end())) {
      fail("{}: all outputs must have one shape, but there are {} and {}", operation_.label(),
           describe(operands_.inputs.size()), describe(i));
    }
  }

  void check_pointer(std::size_t i, const View& view) const {
    if (view.data() == nullptr) fail("{}: {} has a null pointer", operation_.label(), describe(i));
    const std::uintptr_t size = info(view.dtype()).size;
    if ((reinterpret_cast<std::uintptr_t>(view.data()) & (size - 1)) != 0) {
      fail("{}: {} is misaligned: its address {} is not a multiple of {} bytes", operation_.label(),
           describe(i), view.data(), size);
    }
  }

  void check_writes() const {
    for (std::size_t i = operands_.inputs.size(); i < operands_.size(); ++i) {
      const View& view = *operands_.view(i);
      if (!distinct_elements(view)) {
        fail("{}: {} with strides [{}] overlaps itself, so an address may be written twice",
             operation_.label(), describe(i), fmt::join(view.strides(), ","));
      }
      for (std::size_t j = operands_.inputs.size(); j < i; ++j) {
        if (!disjoint(*operands_.view(j), view)) {
          fail("{}: {} overlaps {}, so an address may be written twice", operation_.label(),
               describe(i), describe(j));
        }
      }
    }
  }

  const Operation& operation_;
  Operands operands_;
};

}  // namespace

void check_call(const Call& call) {
  CallChecker(call).check();
}

void check_independent(const Operation& operation, std::span<const Operands> sets) {
  std::vector<ViewUse> uses;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (sets[set].outputs.front().size() == 0) continue;
    for (std::size_t i = 0; i < sets[set].size(); ++i) {
      const View* view = sets[set].view(i);
      if (view != nullptr) uses.push_back({view, set, i >= sets[set].inputs.size()});
    }
  }
  if (const std::optional<Conflict> conflict = find_conflict(uses)) {
    fail("{}: tensors {} and {} of the lists overlap where one is written; make separate calls",
         operation.label(), conflict->first_call, conflict->second_call);
  }
}

std::uint64_t overwritten_inputs(const Call& call) noexcept {
  const Operands operands = call.operands;
  std::uint64_t overwritten = 0;
  for (const View& output : operands.outputs) {
    const Interval written = interval_of(output);
    for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
      const View* input = operands.inputs[i].view();
      if (input != nullptr && interval_of(*input).meets(written) &&
          !same_elements(*input, output) && !disjoint(*input, output)) {
        overwritten |= std::uint64_t{1} << i;
      }
    }
  }
  return overwritten;
}

}  // namespace kgen::codegen
