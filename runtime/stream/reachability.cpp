#include "runtime/stream/reachability.hpp"

#include "codegen/types/overlap.hpp"
#include "codegen/types/view.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

bool reaches(Device device, Location location) {
  if (location.kind == MemoryKind::Device) return location.device == device && device.is_cuda();
  if (location.kind == MemoryKind::Host) return !device.is_cuda();
  return location.kind == MemoryKind::Pinned || location.kind == MemoryKind::Managed;
}

std::string describe_location(Location location) {
  return location.kind == MemoryKind::Host ? "ordinary host memory"
                                           : "the memory of " + name_of(location.device);
}

/// Ordinary host memory has no known bounds, and so passes.
bool stays_within(const Allocation& allocation, codegen::Interval span) {
  const auto base = reinterpret_cast<std::uintptr_t>(allocation.base);
  return base == 0 || (span.begin >= base && span.end <= base + allocation.size);
}

std::string describe_operand(const codegen::Operation& operation, codegen::Operands operands,
                             std::size_t i) {
  const bool is_input = i < operands.inputs.size();
  return fmt::format("{}: {} {}, {},", operation.label(), is_input ? "input" : "output",
                     is_input ? i : i - operands.inputs.size(),
                     codegen::format_view(*operands.view(i)));
}

[[gnu::noinline]] void check_allocation(const CallScope& scope, const codegen::Operation& operation,
                                        codegen::Operands operands, std::size_t i) {
  const Device device = scope.backend().device();
  const View* const view = operands.view(i);
  const Allocation allocation = scope.backend().allocation_of(view->data());
  if (!reaches(device, allocation.location)) {
    fail("{} has a pointer, {}, that is freed or in {}, which {} cannot address",
         describe_operand(operation, operands, i), view->data(),
         describe_location(allocation.location), name_of(device));
  }
  const codegen::Interval span = codegen::interval_of(*view);
  if (!stays_within(allocation, span)) {
    const auto base = reinterpret_cast<std::uintptr_t>(allocation.base);
    fail("{} leaves its allocation: it spans bytes {} to {} of {}",
         describe_operand(operation, operands, i), static_cast<std::intptr_t>(span.begin - base),
         static_cast<std::intptr_t>(span.end - base), allocation.size);
  }
}

}  // namespace

void check_reachable(const CallScope& scope, const codegen::Operation& operation,
                     codegen::Operands operands) {
  const Device device = scope.backend().device();
  const bool is_checked = scope.state().checked;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const View* const view = operands.view(i);
    if (view == nullptr || view->size() == 0) continue;
    if (!reaches(device, view->location())) {
      fail(
          "{} is in {}, which {} cannot address; copy it over first, or use a context on its "
          "device",
          describe_operand(operation, operands, i), describe_location(view->location()),
          name_of(device));
    }
    if (is_checked) check_allocation(scope, operation, operands, i);
  }
}

void check_range(const CallScope& scope, std::string_view what, const void* start,
                 std::size_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(start);
  if (start == nullptr || begin + bytes < begin) {
    fail("{}: {} bytes at {} are not memory", what, bytes, start);
  }
  if (!scope.state().checked) return;
  const Allocation allocation = scope.backend().allocation_of(start);
  if (!stays_within(allocation, {begin, begin + bytes})) {
    fail("{}: {} bytes at {} leave their allocation, which has {} bytes at {}", what, bytes, start,
         allocation.size, allocation.base);
  }
}

}  // namespace kgen::runtime
