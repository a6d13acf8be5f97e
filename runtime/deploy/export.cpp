#include "runtime/deploy/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "codegen/kernels/family.hpp"
#include "codegen/kernels/general.hpp"
#include "codegen/lower/check.hpp"
#include "codegen/types/overlap.hpp"
#include "codegen/types/view.hpp"
#include "runtime/deploy/targets.hpp"
#include "runtime/inspect/resources.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

using codegen::Field;
using codegen::FieldType;
using codegen::Step;

constexpr const char* kScratchOperand = "kgen_scratch";

std::size_t scratch_aligned(std::size_t bytes) noexcept {
  return (bytes + ExportedCall::kScratchAlignment - 1) & ~(ExportedCall::kScratchAlignment - 1);
}

std::vector<std::string> exported_names(const codegen::Operation& operation,
                                        const ExportOptions& options) {
  const std::size_t inputs = operation.inputs.size();
  const std::size_t count = inputs + operation.outputs.size();
  std::vector<std::string> names = options.names;
  for (std::size_t i = 0; options.names.empty() && i < count; ++i) {
    const std::string numbered =
        i < inputs ? fmt::format("in{}", i) : fmt::format("out{}", i - inputs);
    names.push_back(operation.builtin.empty() ? operation.operand_name(i) : numbered);
  }
  if (names.size() != count) fail("export: {} names for {} operands", names.size(), count);
  std::set<std::string_view> taken{"", kScratchOperand};
  for (const std::string& name : names) {
    checked_code(name, "an operand's name");
    if (!taken.insert(name).second)
      fail("export: the name {} is empty, reserved or given twice", quoted_excerpt(name));
  }
  return names;
}

Target exported_target(const ExportOptions& options, const Settings& settings) {
  const std::vector<Target> targets = parse_targets({options.arch}, settings);
  if (targets.size() != 1 || targets[0].is_host()) {
    fail("export: the architecture must be one GPU's, such as sm_90, not {}",
         quoted_excerpt(options.arch));
  }
  return targets[0];
}

/// Whether the step is still right if that input starts where that output does.
bool allows_in_place(const Step& step, std::size_t input, std::size_t output) {
  codegen::OwnedOperands moved = codegen::OwnedOperands::copy_of(step.call.operands);
  moved.move_view(input, step.call.operands.view(output)->data());
  return (codegen::overwritten_inputs({step.call.operation, moved.operands()}) >> input & 1) == 0;
}

/// The temporary in which one of a step's operands lies, if any.
std::optional<std::size_t> temporary_of(const Step& step, std::size_t operand) {
  for (const Step::TemporaryUse use : step.temporaries) {
    if (use.operand == operand) return use.temporary;
  }
  return std::nullopt;
}

/// The last step has the call's own operands, apart from those that are copied to temporaries. Each
/// earlier step makes one of those copies, and this is the call's input that it reads.
std::size_t copied_input(const Step& copy, const Step& last) {
  const auto use = std::find_if(
      last.temporaries.begin(), last.temporaries.end(),
      [&](const auto& read) { return read.temporary == copy.temporaries.at(0).temporary; });
  if (use == last.temporaries.end()) fail<Error>("export: a temporary is never read");
  return use->operand;
}

/// For each set of a group, the word of the arguments at which its pointers start. They are in the
/// order of the operands, after the number of the set's first block.
std::vector<std::size_t> first_pointers(const Step& group) {
  const codegen::Arguments& arguments = group.plan.arguments;
  const Field& sets = arguments.field("sets");
  const std::size_t set_words = (arguments.words().size() - sets.offset / 8) / sets.length;
  std::vector<std::size_t> words(arguments.words()[arguments.field("set_count").offset / 8]);
  for (std::size_t set = 0; set < words.size(); ++set)
    words[set] = sets.offset / 8 + set * set_words + 1;
  return words;
}

std::size_t view_inputs(const Step& step) {
  return std::ranges::count_if(step.call.operands.inputs,
                               [](const Input& input) { return input.view() != nullptr; });
}

class Exporter {
 public:
  Exporter(KernelStore& store, const codegen::Operation& operation, const ExportOptions& options)
      : store_(store),
        operation_(operation),
        options_(options),
        names_(exported_names(operation, options)) {
    if (options.multiprocessors < 1)
      fail("export: a GPU has at least 1 multiprocessor, not {}", options.multiprocessors);
    export_.target = exported_target(options, store.settings());
  }

  Export take() noexcept { return std::move(export_); }

  /// Describes a call's arrays, whose names end in `suffix`.
  void add_arrays(codegen::Operands operands, const codegen::Schedule& schedule,
                  const std::string& suffix) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const View* const view = operands.view(i);
      if (view == nullptr) continue;
      ExportedArray& array = export_.arrays.emplace_back();
      array.name = names_[i] + suffix;
      array.is_output = i >= operands.inputs.size();
      array.view = codegen::format_view(*view);
      if (view->size() == 0 || schedule.steps().empty()) continue;
      const codegen::ByteRange range = codegen::byte_range_of(*view);
      array.low = range.low;
      array.high = range.high;
      array.alignment = options_.general ? size_of(view->dtype()) : codegen::kPlanAlignment;
      array.remainder = reinterpret_cast<std::uintptr_t>(view->data()) % array.alignment;
      if (array.is_output) continue;
      const Step& last = schedule.steps().back();
      array.may_overlap = temporary_of(last, i).has_value();
      for (std::size_t output = operands.inputs.size(); output < operands.size(); ++output) {
        if (array.may_overlap || allows_in_place(last, i, output))
          array.may_equal.push_back(names_[output] + suffix);
      }
    }
  }

  /// Adds the launches of one call, whose operands are the ones that it was lowered on.
  void add_schedule(codegen::Schedule& schedule, const std::string& suffix) {
    std::vector<std::int64_t> temporaries;
    for (const std::size_t bytes : schedule.temporaries()) temporaries.push_back(reserve(bytes));
    for (Step& step : schedule.steps()) {
      if (options_.general) step.plan = make_general_plan(step.call);
      const Step& last = schedule.steps().back();
      std::vector<ExportedLaunch::Pointer> pointers;
      for (const Field& field : step.plan.arguments.fields()) {
        if (field.type != FieldType::Pointer) continue;
        if (const auto temporary = temporary_of(step, field.operand)) {
          pointers.push_back({kScratchOperand, field.offset, temporaries[*temporary]});
        } else {
          const std::size_t operand = &step == &last ? field.operand : copied_input(step, last);
          pointers.push_back({names_[operand] + suffix, field.offset, 0});
        }
      }
      add_step(step, std::move(pointers));
    }
  }

  /// Adds the launch of a group, given the suffix of each of its sets.
  void add_group(const Step& group, const std::vector<std::string>& suffixes) {
    std::vector<ExportedLaunch::Pointer> pointers;
    auto suffix = suffixes.begin();
    for (std::size_t word : first_pointers(group)) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        if (group.call.operands.view(i) != nullptr)
          pointers.push_back({names_[i] + *suffix, 8 * word++, 0});
      }
      ++suffix;
    }
    add_step(group, std::move(pointers));
  }

 private:
  /// Returns the offset of that much more scratch memory.
  std::int64_t reserve(std::size_t bytes) {
    const std::size_t offset = scratch_aligned(export_.scratch_bytes);
    export_.scratch_bytes = offset + bytes;
    return static_cast<std::int64_t>(offset);
  }

  void add_step(const Step& step, std::vector<ExportedLaunch::Pointer> pointers) {
    const KernelRequest request = request_for(step);
    const std::shared_ptr<const Image> image = store_.inspect(request, export_.target).image;
    const codegen::LaunchConfig config = launch_config(
        step.plan, {.multiprocessors = static_cast<unsigned>(options_.multiprocessors),
                    .max_threads_per_block = resources_of(*image).value_or(Resources{}).max_threads,
                    .has_clusters = image->target.has_clusters()});

    ExportedLaunch launch;
    launch.cubin = add_cubin(*image);
    launch.symbol = image->name;
    launch.pointers = std::move(pointers);
    codegen::Arguments arguments = step.plan.arguments;
    for (const Field& field : arguments.fields()) {
      if (field.type == FieldType::Scalar) {
        const Dtype dtype = step.call.operands.inputs[field.operand].dtype();
        launch.scalars.push_back({names_[field.operand], field.offset, size_of(dtype)});
      } else if (field.type == FieldType::CheckReport) {
        if (!export_.check_offset) export_.check_offset = reserve(sizeof(std::uint32_t));
        launch.pointers.push_back(
            {kScratchOperand, field.offset, static_cast<std::int64_t>(*export_.check_offset)});
        arguments.set_check_report({.flag = nullptr, .operation = 1});
      }
    }
    if (config.phases > 1) {
      launch.pointers.push_back(
          {kScratchOperand, std::size_t{8} * config.scratch_word, reserve(config.scratch_bytes)});
    }
    const std::span<std::uint64_t> words = arguments.words();
    for (const ExportedLaunch::Pointer& pointer : launch.pointers) words[pointer.at / 8] = 0;

    for (unsigned phase = 0; phase < config.phases; ++phase) {
      if (phase > 0) words[config.scratch_word + 1] = phase;
      launch.grid = {.blocks = {static_cast<unsigned>(config.blocks_in(phase))},
                     .threads = {config.threads}};
      const std::span<const std::byte> bytes = std::as_bytes(words);
      launch.arguments.assign(bytes.begin(), bytes.end());
      export_.launches.push_back(launch);
    }
  }

  std::size_t add_cubin(const Image& image) {
    if (image.binary.empty()) {
      fail<Unavailable>("export: {} makes no cubin for {}; use a newer NVRTC", image.compiler,
                        export_.target.name());
    }
    const auto [known, is_new] = cubin_of_symbol_.emplace(image.name, export_.cubins.size());
    if (is_new) export_.cubins.push_back({fmt::format("{}.cubin", known->second), image.binary});
    return known->second;
  }

  KernelStore& store_;
  const codegen::Operation& operation_;
  const ExportOptions& options_;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> cubin_of_symbol_;
  Export export_;
};

/// The sets, with each null pointer replaced by an aligned address that is apart from the others.
std::vector<codegen::OwnedOperands> place_sets(std::span<const OperandSet> sets) {
  std::vector<codegen::OwnedOperands> placed;
  auto next = reinterpret_cast<std::uintptr_t>(codegen::placeholder_address(0));
  for (const OperandSet& set : sets) {
    codegen::OwnedOperands& owned =
        placed.emplace_back(codegen::OwnedOperands{set.inputs, set.outputs});
    for (std::size_t i = 0; i < owned.operands().size(); ++i) {
      const View* const view = owned.operands().view(i);
      if (view == nullptr || view->data() != nullptr || view->size() == 0) continue;
      const codegen::ByteRange range = codegen::byte_range_of(*view);
      next += scratch_aligned(-range.low);
      View::Pointer address = reinterpret_cast<void*>(next);
      address.read_only = view->read_only();
      owned.move_view(i, address);
      next += scratch_aligned(range.high);
    }
  }
  return placed;
}

/// Sets that share a launch share its scalars, so one cannot have a value of its own to change.
void require_same_scalars(const codegen::Operation& operation, std::span<const OperandSet> sets) {
  const auto same = [](const Input& a, const Input& b) {
    if (a.scalar() == nullptr || b.scalar() == nullptr) return a.scalar() == b.scalar();
    return a.dtype() == b.dtype() && a.scalar()->bits() == b.scalar()->bits();
  };
  for (std::size_t i = 1; i < sets.size(); ++i) {
    if (std::equal(sets[i].inputs.begin(), sets[i].inputs.end(), sets[0].inputs.begin(), same))
      continue;
    fail("{}: tensors 0 and {} of the lists have different scalars; export them separately",
         operation.label(), i);
  }
}

}  // namespace

Export export_call(KernelStore& store, const codegen::Operation& operation,
                   codegen::Operands operands, const ExportOptions& options) {
  const codegen::OwnedOperands placed = with_placeholders(operands);
  codegen::Schedule schedule = lower(operation, placed.operands());
  Exporter exporter(store, operation, options);
  exporter.add_arrays(placed.operands(), schedule, "");
  exporter.add_schedule(schedule, "");
  return exporter.take();
}

Export export_many(KernelStore& store, const codegen::Operation& operation,
                   std::span<const OperandSet> sets, const ExportOptions& options) {
  const std::vector<codegen::OwnedOperands> placed = place_sets(sets);
  std::vector<codegen::Operands> operands;
  for (const codegen::OwnedOperands& set : placed) operands.push_back(set.operands());
  const codegen::Schedule together = lower_many(
      operation, operands, options.general ? codegen::Grouping::Off : codegen::Grouping::On);
  require_same_scalars(operation, sets);

  // No two sets write the same address, so its first output tells which set is in a group.
  std::map<std::uint64_t, std::size_t> set_writing;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const View& output = operands[set].outputs.front();
    if (output.size() != 0)
      set_writing.emplace(reinterpret_cast<std::uintptr_t>(output.data()), set);
  }
  const auto suffix = [](std::size_t set) { return fmt::format("[{}]", set); };
  std::vector<std::pair<const Step*, std::vector<std::string>>> groups;
  std::vector<bool> is_grouped(sets.size());
  for (const Step& step : together.steps()) {
    if (!step.is_group) continue;
    std::vector<std::string>& members = groups.emplace_back(&step, 0).second;
    for (const std::size_t word : first_pointers(step)) {
      const std::size_t set = set_writing.at(step.plan.arguments.words()[word + view_inputs(step)]);
      is_grouped[set] = true;
      members.push_back(suffix(set));
    }
  }

  Exporter exporter(store, operation, options);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    codegen::Schedule alone = lower(operation, operands[set]);
    exporter.add_arrays(operands[set], alone, suffix(set));
    if (!is_grouped[set]) exporter.add_schedule(alone, suffix(set));
  }
  for (const auto& [step, members] : groups) exporter.add_group(*step, members);
  return exporter.take();
}

}  // namespace kgen::runtime
