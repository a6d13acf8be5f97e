#include "codegen/kernels/multi_tensor.hpp"

#include "codegen/kernels/pointwise/pointwise.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

void render_multi_tensor(const Plan& plan, KernelWriter& writer) {
  writer.pointer_owner = "set";
  writer.add_local("const Set& set = set_of_block(arguments.sets, u32(arguments.set_count));");
  render_flat(plan, writer, "blockIdx.x - u32(set.first_block)");
  writer.include({"kernels/multi_tensor.cuh"});
}

constexpr KernelFamily kMultiTensor{
    .name = "multi",
    .render = render_multi_tensor,
    .configure = fixed_blocks,
    .explain = [](const Plan&) -> Rationale { return {"many flat calls share one launch"}; }};

/// Adds what all sets share.
void add_shared_fields(const Call& call, Arguments& arguments, std::size_t sets) {
  for (std::size_t i = 0; i < call.operands.inputs.size(); ++i) {
    if (const Scalar* scalar = call.operands.inputs[i].scalar()) arguments.add_operand(*scalar, i);
  }
  if (call.operation.analysis.can_fail) arguments.add_check_report();
  arguments.declare(FieldType::U64, "set_count");
  arguments.put(sets);
}

}  // namespace

bool TensorGroup::make_key(const Call& call, const Plan& plan, std::string& key) {
  const Variant& variant = plan.variant;
  const Traversal& traversal = variant.traversal;
  if (traversal.family != &kFlat || traversal.index64 || traversal.exact ||
      traversal.shape_rank != 0 ||
      2 * plan.arguments.words().size_bytes() > tuning::kMultiTensorBytes) {
    return false;
  }
  const auto append = [&](const auto* items, std::size_t count) {
    key.append(reinterpret_cast<const char*>(items), count * sizeof *items);
  };
  key = {static_cast<char>(traversal.vector_width), static_cast<char>(traversal.unroll),
         static_cast<char>(traversal.index_mapping)};
  append(variant.operands.data(), variant.operands.size());
  for (const Input& input : call.operands.inputs) {
    if (input.scalar() != nullptr) append(&input.scalar()->bits(), 1);
  }
  return true;
}

TensorGroup::TensorGroup(const Call& first, const Plan& plan)
    : first_(first), variant_(plan.variant) {
  for (const Field& field : plan.arguments.fields()) {
    if (field.type == FieldType::Pointer) ++set_words_;
    if (field.type == FieldType::Pointer || field.type >= FieldType::Geometry) {
      set_fields_.push_back(field);
    }
  }
  set_words_ += 1 + plan.arguments.geometry().size();
  Arguments shared;
  add_shared_fields(first, shared, 0);
  capacity_ = (tuning::kMultiTensorBytes / 8 - shared.words().size()) / set_words_;
  sets_.resize(capacity_ * set_words_);
}

void TensorGroup::add(const Plan& plan) {
  // A flat plan starts with its operands, and ends with its geometry.
  const std::span<const std::uint64_t> words = plan.arguments.words();
  std::uint64_t* set = &sets_[size_ * set_words_];
  *set++ = blocks_;
  for (const Field& field : set_fields_) {
    if (field.type != FieldType::Pointer) break;
    *set++ = words[field.offset / 8];
  }
  for (const std::uint64_t word : plan.arguments.geometry()) *set++ = word;
  blocks_ += (plan.work - 1) / tuning::kPointwiseThreads + 1;
  ++size_;
}

Plan TensorGroup::finish() const {
  Plan plan;
  plan.variant = variant_;
  plan.variant.traversal.family = &kMultiTensor;
  plan.work = blocks_;
  Arguments& arguments = plan.arguments;
  add_shared_fields(first_, arguments, size_);
  arguments.declare(FieldType::Set, "sets", capacity_);
  arguments.declare(FieldType::U64, "first_block");
  for (const Field& field : set_fields_) {
    arguments.declare(field.type, field.name, field.length, field.operand);
  }
  arguments.put_words(sets_);
  return plan;
}

}  // namespace kgen::codegen
