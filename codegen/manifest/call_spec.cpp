#include "codegen/manifest/call_spec.hpp"

#include "codegen/plan/plan.hpp"
#include "codegen/types/dtype.hpp"
#include "codegen/types/overlap.hpp"
#include "codegen/types/view.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

constexpr std::int64_t kMaxStorageBytes = std::int64_t{1} << 62;

OperandSpec spec_of(const View& view) {
  OperandSpec spec{.name = {},
                   .dtype = view.dtype(),
                   .scalar = std::nullopt,
                   .shape = {view.shape().begin(), view.shape().end()},
                   .strides = {view.strides().begin(), view.strides().end()}};
  if (view.size() > 0) {
    // The least offset that leaves room for reversed axes and is aligned as the pointer is.
    const auto room = static_cast<std::uintptr_t>(-byte_range_of(view).low);
    const std::uintptr_t lowest = reinterpret_cast<std::uintptr_t>(view.data()) - room;
    spec.offset = static_cast<std::int64_t>((room + lowest % kPlanAlignment) / size_of(spec.dtype));
  }
  return spec;
}

OperandSpec spec_of(const Scalar& scalar) {
  return {.name = {}, .dtype = scalar.dtype(), .scalar = scalar, .shape = {}, .strides = {}};
}

}  // namespace

void OperandSpec::lay_out(const LayoutFormula& layout, std::span<const std::int64_t> sizes) {
  const auto evaluate = [&](const std::vector<Product>& products,
                            std::vector<std::int64_t>& values) {
    values.resize(products.size());
    for (std::size_t i = 0; i < products.size(); ++i) values[i] = products[i].at(sizes);
  };
  evaluate(layout.shape, shape);
  if (layout.strides) {
    evaluate(*layout.strides, strides);
  } else {
    const View dense(nullptr, dtype, shape, Device::host());
    strides.assign(dense.strides().begin(), dense.strides().end());
  }
  offset = layout.offset.at(sizes);
  static_cast<void>(storage_bytes());
}

View OperandSpec::view_over(void* storage, Location location) const {
  // In integers, because the storage may be null or a placeholder.
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(storage) + offset * size_of(dtype);
  return {reinterpret_cast<void*>(first), dtype, shape, strides, location};
}

std::string OperandSpec::declaration() const {
  std::string text = name;
  for (std::size_t i = 0; i < subscripts; ++i) text += "[]";
  return text;
}

std::size_t OperandSpec::storage_bytes() const {
  if (scalar) return 0;
  const View view(nullptr, dtype, shape, strides, Device::host());
  const ByteRange range = byte_range_of(view);
  const std::int64_t size = info(dtype).size;
  if (const std::int64_t least = -range.low / size; offset < least) {
    fail("the view reaches before its storage; give it an offset of at least +{}", least);
  }
  if (offset > (kMaxStorageBytes - range.high) / size) {
    fail("with an offset of {} the storage is past the limit of 2^62 bytes", offset);
  }
  return static_cast<std::size_t>(offset * size + range.high);
}

CallSpec CallSpec::of(const Operation& operation, Operands operands) {
  CallSpec call{operation.handle(), {}, {}};
  for (const Input& input : operands.inputs) {
    call.inputs.push_back(input.view() != nullptr ? spec_of(*input.view())
                                                  : spec_of(*input.scalar()));
  }
  for (const View& output : operands.outputs) call.outputs.push_back(spec_of(output));
  if (operation.builtin.empty()) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      OperandSpec& spec =
          i < call.inputs.size() ? call.inputs[i] : call.outputs[i - call.inputs.size()];
      spec.name = operation.names[i];
      spec.subscripts = operation.subscripts[i];
    }
  }
  return call;
}

OwnedOperands CallSpec::bind(std::span<void* const> storage, Location location) const {
  OwnedOperands bound;
  bound.inputs.reserve(inputs.size());
  bound.outputs.reserve(outputs.size());
  auto next = storage.begin();
  for (const OperandSpec& input : inputs) {
    bound.inputs.push_back(input.scalar ? Input(*input.scalar)
                                        : Input(input.view_over(*next, location)));
    ++next;
  }
  for (const OperandSpec& output : outputs) {
    bound.outputs.push_back(output.view_over(*next++, location));
  }
  return bound;
}

OwnedOperands CallSpec::bind_placeholders() const {
  std::vector<void*> storage(inputs.size() + outputs.size());
  for (std::size_t i = 0; i < storage.size(); ++i) storage[i] = placeholder_address(i);
  return bind(storage, Device::host());
}

}  // namespace kgen::codegen
