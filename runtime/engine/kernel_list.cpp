#include "runtime/engine/kernel_list.hpp"

#include "codegen/emit/render.hpp"
#include "codegen/kernels/multi_tensor.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

/// Planning looks only at an address's alignment.
void* made_up_storage() {
  return reinterpret_cast<void*>(codegen::kStorageAlignment);
}

}  // namespace

codegen::Program program_of(const codegen::UserSource& source) {
  if (source.text.find('\0') != std::string::npos) fail("the source holds a NUL byte");
  return {.name = {},
          .source = "#line 1 \"source\"\n" + source.text,
          .descriptor = fmt::format("own source {}\n", Digest::of(source.text).hex()) +
                        (source.fast_math ? "fast_math\n" : ""),
          .fast_math = source.fast_math};
}

/// Takes the steps of one call.
class KernelList::Collector final : public codegen::MultiSteps {
 public:
  Collector(KernelList& list, const codegen::ManifestEntry& entry) : list_(list), entry_(entry) {}

  void* temporary(std::size_t /*bytes*/) override { return made_up_storage(); }

  void launch(const codegen::Operation& operation, codegen::Operands operands) override {
    launch_group(operation, operands, codegen::make_plan(operation, operands));
  }

  void launch_group(const codegen::Operation& operation, codegen::Operands first,
                    const codegen::Plan& plan) override {
    const std::size_t known = list_.by_plan_.size();
    positions.push_back(list_.add_plan(operation, plan, entry_, false));
    if (list_.generals_ == Generals::With && list_.by_plan_.size() > known) {
      const std::size_t general = list_.add_generals(operation, first, entry_);
      list_.kernels_[positions.back()].stand_in = general;
    }
  }

  std::vector<std::size_t> positions;

 private:
  KernelList& list_;
  const codegen::ManifestEntry& entry_;
};

std::vector<std::size_t> KernelList::add(const codegen::ManifestEntry& entry) {
  if (entry.source() != nullptr) return {add_program(program_of(*entry.source()), entry, false)};

  const codegen::Operation& operation = codegen::Operation::of(entry.call()->operation);
  const codegen::BoundOperands bound = entry.call()->bind_nowhere();
  const codegen::Operands operands = bound.operands();
  Collector collector(*this, entry);
  if (entry.multi) {
    codegen::lower_multi(operation, {&operands, 1}, collector);
  } else {
    codegen::lower(operation, operands, collector);
  }
  return std::move(collector.positions);
}

std::size_t KernelList::add_plan(const codegen::Operation& operation, const codegen::Plan& plan,
                                 const codegen::ManifestEntry& entry, bool general) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  for (auto [known, end] = by_plan_.equal_range(hash); known != end; ++known) {
    if (!known->second.id.matches(operation, plan)) continue;
    kernels_[known->second.position].general &= general;
    return known->second.position;
  }
  const std::size_t position = add_program(codegen::render(operation, plan), entry, general);
  by_plan_.emplace(hash, Planned{{operation, plan}, position});
  return position;
}

std::size_t KernelList::add_program(codegen::Program program, const codegen::ManifestEntry& entry,
                                    bool general) {
  const auto [known, is_new] = by_descriptor_.emplace(program.descriptor, kernels_.size());
  if (is_new)
    kernels_.push_back({std::move(program), codegen::format_manifest_line(entry), general});
  kernels_[known->second].general &= general;
  return known->second;
}

std::size_t KernelList::add_generals(const codegen::Operation& operation,
                                     codegen::Operands operands,
                                     const codegen::ManifestEntry& entry) {
  const auto add_general = [&](const codegen::Operation& step, codegen::Operands its_operands) {
    return add_plan(step, codegen::make_plan(step, its_operands, codegen::Specialisation::General),
                    entry, true);
  };
  const std::size_t own = add_general(operation, operands);

  // On another day an input may overlap an output, and be copied aside first.
  for (const Input& input : operands.inputs) {
    const View* source = input.view();
    if (source == nullptr) continue;
    const View aside(made_up_storage(), source->dtype(), source->shape(), source->location());
    add_general(codegen::copy_operation(), {{&input, 1}, {&aside, 1}});
  }
  return own;
}

}  // namespace kgen::runtime
