#include "runtime/engine/kernel_list.hpp"

#include "codegen/kernels/family.hpp"
#include "codegen/kernels/general.hpp"

namespace kgen::runtime {
namespace {

/// The plans that the tensors of a multi-tensor line have on their own. That plan decides a
/// tensor's kernel in a group, and costs a tenth as much to make.
class TensorPlans {
 public:
  /// False if the tensor needs no kernel that an earlier one did not.
  bool add(const codegen::ManifestEntry& entry, const codegen::OwnedOperands& bound) {
    const codegen::Schedule alone =
        lower(codegen::Operation::of(entry.call()->operation), bound.operands());
    if (alone.steps().size() != 1) return true;
    const codegen::Step& step = alone.steps().front();
    const std::uint64_t hash = codegen::KernelId::hash(step.call.operation, step.plan);
    for (auto [known, end] = seen_.equal_range(hash); known != end; ++known) {
      if (known->second.matches(step.call.operation, step.plan)) return false;
    }
    seen_.emplace(hash, codegen::KernelId(step.call.operation, step.plan));
    return true;
  }

 private:
  std::unordered_multimap<std::uint64_t, codegen::KernelId> seen_;
};

}  // namespace

std::set<std::size_t> KernelList::add(const codegen::ManifestEntry& entry) {
  if (entry.source() != nullptr) {
    return {add_program(request_for(*entry.source()).program, entry, false)};
  }
  const std::size_t size_before = kernels_.size();
  std::set<std::size_t> positions;
  TensorPlans tensors;
  const auto add_call = [&](const codegen::ManifestEntry& call,
                            const codegen::OwnedOperands& bound) {
    if (call.multi && !entry.sizes.empty() && !tensors.add(call, bound)) return;
    const codegen::Schedule schedule = lower(call, bound);
    for (const codegen::Step& step : schedule.steps()) positions.insert(add_step(step, call));
  };
  try {
    for_each_call(entry, std::cref(add_call));
  } catch (...) {
    truncate(size_before);
    throw;
  }
  return positions;
}

std::size_t KernelList::add_step(const codegen::Step& step, const codegen::ManifestEntry& entry) {
  const std::size_t known = by_plan_.size();
  const std::size_t own = add_plan(step.call.operation, step.plan, entry, false);
  if (generals_ == Generals::Without || by_plan_.size() == known) return own;
  for_each_general_plan(step.call, [&](const auto& operation, const codegen::Plan& plan) {
    const std::size_t general = add_plan(operation, plan, entry, true);
    if (!kernels_[own].fallback) kernels_[own].fallback = general;
  });
  return own;
}

void KernelList::truncate(std::size_t size) {
  if (size == kernels_.size()) return;
  kernels_.resize(size);
  std::erase_if(by_plan_, [size](const auto& item) { return item.second.position >= size; });
  std::erase_if(by_descriptor_, [size](const auto& item) { return item.second >= size; });
}

KernelRequest KernelList::request(std::size_t position) const {
  const Kernel& kernel = kernels_[position];
  KernelRequest request{kernel.program, [&] { return kernel.line; }};
  if (kernel.fallback) request.general = [&] { return kernels_[*kernel.fallback].program; };
  return request;
}

std::size_t KernelList::add_plan(const codegen::Operation& operation, const codegen::Plan& plan,
                                 const codegen::ManifestEntry& entry, bool general) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  for (auto [known, end] = by_plan_.equal_range(hash); known != end; ++known) {
    if (known->second.id.matches(operation, plan)) return known->second.position;
  }
  const std::size_t position = add_program(render(operation, plan), entry, general);
  by_plan_.emplace(hash, Planned{{operation, plan}, position});
  return position;
}

std::size_t KernelList::add_program(codegen::Program program, const codegen::ManifestEntry& entry,
                                    bool general) {
  const auto [known, is_new] = by_descriptor_.emplace(program.descriptor, kernels_.size());
  if (is_new) kernels_.push_back({std::move(program), format_manifest_line(entry), general});
  return known->second;
}

}  // namespace kgen::runtime
