#include "codegen/lower/check.hpp"

#include <fmt/format.h>

#include "codegen/types/dtype.hpp"
#include "codegen/types/overlap.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

class CallChecker {
 public:
  explicit CallChecker(const Call& call) noexcept
      : call_(call),
        operation_(call.operation),
        operands_(call.operands),
        domain_(call.domain),
        first_output_(call.first_plain_output()) {}

  void check() const {
    if (operation_.reduces()) return check_reduction();
    // The outputs give the call its shape, unless all are indexed.
    const bool has_output = first_output_ < operands_.size();
    if (!has_output) check_count();
    if (call_.broadcasts && (!has_output || domain_.is_shape_of(first_output())))
      return check_operands(domain_, true);
    Domain shape;
    if (has_output) shape.include(first_output());
    check_operands(has_output ? shape : domain_, false);
  }

 private:
  /// With `covers_all`, every operand is known to broadcast to the shape.
  void check_operands(const Domain& shape, bool covers_all) const {
    const bool is_empty = shape.has_no_rows();
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const View* view = operands_.view(i);
      if (view == nullptr) {
        check_scalar();
        continue;
      }
      if (i >= operands_.inputs.size()) check_output(i, *view, shape);
      if (operation_.reshapes) {
        check_reshaped(i, *view);
      } else if (!covers_all) {
        call_.with_part(i, [&](const View& part) { check_broadcast(i, part, shape); });
      }
      if (!is_empty && view->size() != 0) check_pointer(i, *view);
    }
    if (!is_empty) check_writes();
  }

  const View& first_output() const noexcept { return *operands_.view(first_output_); }

  /// Such as "input x=f32[8]".
  [[gnu::cold]] std::string describe(std::size_t i) const {
    const std::size_t inputs = operands_.inputs.size();
    const View& view = *operands_.view(i);
    return fmt::format("{} {}={}[{}]", i < inputs ? "input" : "output", operation_.operand_name(i),
                       info(view.dtype()).name, fmt::join(view.shape(), ","));
  }

  /// The same, with what is broadcast of it if that is not the whole.
  std::string describe_part(std::size_t i, const View& part) const {
    const auto shape = operands_.view(i)->shape();
    if (std::equal(shape.begin(), shape.end(), part.shape().begin(), part.shape().end()))
      return describe(i);
    return fmt::format("{}, which {} [{}],", describe(i),
                       operation_.is_indexed(i) ? "once subscripted is" : "counts as",
                       fmt::join(part.shape(), ","));
  }

  /// Views are within the limit on elements, but their broadcast need not be.
  void check_count() const {
    static_cast<void>(View(nullptr, Dtype::U8, domain_.extents, Device::host()));
  }

  void check_reduction() const {
    check_empty_axes();
    Domain so_far;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const View* view = operands_.view(i);
      if (view == nullptr) continue;
      if (i >= operands_.inputs.size()) {
        check_reduction_output(i, *view);
      } else {
        call_.with_part(i, [&](const View& part) {
          if (so_far.include(part) < 0) return;
          fail("{}: {} does not broadcast with the inputs before it", operation_.label(),
               describe_part(i, part));
        });
      }
      if (view->size() != 0 && !domain_.has_no_rows()) check_pointer(i, *view);
    }
    check_count();
    check_writes();
  }

  void check_empty_axes() const {
    for (std::size_t axis = 0; axis < domain_.rank(); ++axis) {
      if (domain_.extents[axis] != 0 || !domain_.is_reduced(axis)) continue;
      for (const ReductionCall& call : operation_.analysis.reductions.calls) {
        if (!call.function->needs_elements) continue;
        fail("{}: axis {} is empty, and {} has no result for no elements", operation_.label(), axis,
             call.function->name);
      }
    }
  }

  void check_reduction_output(std::size_t i, const View& view) const {
    if (view.read_only()) fail("{}: {} is read-only", operation_.label(), describe(i));
    Domain reduced = domain_;
    for (std::size_t axis = 0; axis < reduced.rank(); ++axis) {
      if (domain_.is_reduced(axis)) reduced.extents[axis] = 1;
    }
    if (domain_.is_shape_of(view) || reduced.is_shape_of(view)) return;
    fail("{}: {} has neither the call's shape [{}] nor the reduced shape [{}]", operation_.label(),
         describe(i), fmt::join(domain_.extents, ","), fmt::join(reduced.extents, ","));
  }

  void check_scalar() const {
    if (!operation_.reshapes || first_output().size() == 1) return;
    fail("{}: a scalar is 1 element, but {} has {}; fill repeats a value", operation_.label(),
         describe(operands_.inputs.size()), first_output().size());
  }

  void check_reshaped(std::size_t i, const View& view) const {
    if (view.size() == first_output().size()) return;
    fail("{}: {} has {} elements, but {} has {}", operation_.label(), describe(i), view.size(),
         describe(first_output_), first_output().size());
  }

  void check_broadcast(std::size_t i, const View& part, const Domain& shape) const {
    if (shape.covers(part)) return;
    const bool has_output = first_output_ < operands_.size();
    fail(
        "{}: {} does not broadcast to {}; counting from the last axis, each of its extents must "
        "be {} or 1",
        operation_.label(), describe_part(i, part),
        has_output ? describe(first_output_)
                   : fmt::format("the call's shape [{}]", fmt::join(shape.extents, ",")),
        has_output ? "the output's" : "the call's");
  }

  void check_output(std::size_t i, const View& view, const Domain& shape) const {
    if (view.read_only()) fail("{}: {} is read-only", operation_.label(), describe(i));
    if (i != first_output_ && !operation_.is_indexed(i) && !shape.is_shape_of(view)) {
      fail("{}: all outputs must have one shape, but there are {} and {}", operation_.label(),
           describe(first_output_), describe(i));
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
      if (view.size() == 0) continue;
      if (!distinct_elements(view)) {
        fail("{}: {} with strides [{}] overlaps itself, so an address may be written twice",
             operation_.label(), describe(i), fmt::join(view.strides(), ","));
      }
      for (std::size_t j = operands_.inputs.size(); j < i; ++j) {
        if (operands_.view(j)->size() != 0 && !disjoint(*operands_.view(j), view)) {
          fail("{}: {} overlaps {}, so an address may be written twice", operation_.label(),
               describe(i), describe(j));
        }
      }
    }
  }

  const Call& call_;
  const Operation& operation_;
  Operands operands_;
  const Domain& domain_;
  std::size_t first_output_;  // That is not indexed.
};

}  // namespace

void check_call(const Call& call) {
  CallChecker(call).check();
}

void IndependenceCheck::add(const Call& call, std::size_t set) {
  if (call.domain.has_no_rows()) return;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const View* view = call.operands.view(i);
    if (view != nullptr && view->size() != 0)
      uses_.push_back({view, set, i >= call.operands.inputs.size()});
  }
}

void IndependenceCheck::check(const Operation& operation) const {
  if (const std::optional<Conflict> conflict = find_conflict(uses_)) {
    fail("{}: tensors {} and {} of the lists overlap where one is written; make separate calls",
         operation.label(), conflict->first_call, conflict->second_call);
  }
}

bool may_be_in_place(const Call& call, std::size_t input, std::size_t output) noexcept {
  // Many threads read an input that lies on a reduced output, and one may write it first.
  return !call.operation.is_indexed(input) && !call.operation.is_indexed(output) &&
         (call.domain.reduced == 0 || call.domain.is_shape_of(*call.operands.view(output)));
}

std::uint64_t overwritten_inputs(const Call& call) noexcept {
  const Operands operands = call.operands;
  std::uint64_t overwritten = 0;
  for (std::size_t o = operands.inputs.size(); o < operands.size(); ++o) {
    const View& output = *operands.view(o);
    if (output.size() == 0) continue;
    const Interval written = interval_of(output, call.ranges[o]);
    for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
      const View* input = operands.inputs[i].view();
      if (input != nullptr && interval_of(*input, call.ranges[i]).meets(written) &&
          input->size() != 0 && !(may_be_in_place(call, i, o) && same_elements(*input, output)) &&
          !disjoint(*input, output)) {
        overwritten |= std::uint64_t{1} << i;
      }
    }
  }
  return overwritten;
}

}  // namespace kgen::codegen
