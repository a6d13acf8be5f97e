#include "runtime/c_api/operands.hpp"

#include "codegen/types/dtype.hpp"
#include "codegen/types/view.hpp"
#include "kgen/dlpack.hpp"

namespace kgen::c_api {
namespace {

static_assert(KGEN_MAX_RANK == kMaxRank && KGEN_MAX_OPERANDS == kMaxOperands);
static_assert(KGEN_C128 + 1 == codegen::kDtypes.size(), "kgen.h must list every dtype");

Dtype operand_dtype(const kgen_operand& operand) {
  if (kgen_dtype_size(operand.dtype) == 0) fail("{} is not the number of a dtype", operand.dtype);
  return static_cast<Dtype>(operand.dtype);
}

Location operand_location(const kgen_operand& operand) {
  const Device device = device_of(operand.device);
  switch (operand.memory) {
    case KGEN_MEMORY_DEFAULT:
      return device;
    case KGEN_MEMORY_PINNED:
      return {device, MemoryKind::Pinned};
    case KGEN_MEMORY_MANAGED:
      return {device, MemoryKind::Managed};
    default:
      fail("{} is not the number of a kind of memory", operand.memory);
  }
}

bool is_read_only(const kgen_operand& operand) {
  check_flags(operand.flags, KGEN_READ_ONLY);
  return (operand.flags & KGEN_READ_ONLY) != 0;
}

Scalar to_scalar(const kgen_operand& operand) {
  check_flags(operand.flags, KGEN_READ_ONLY);
  return {operand_dtype(operand), operand.value};
}

void require_view(const kgen_operand& operand) {
  if (operand.kind == KGEN_OPERAND_VIEW) return;
  if (operand.kind == KGEN_OPERAND_SCALAR) fail("a scalar stands where a view is needed");
  if (operand.kind == KGEN_OPERAND_STRUCT) fail("a struct can be an argument only of kgen_launch");
  fail("{} is not the number of a kind of operand", operand.kind);
}

kgen_operand operand_of(const View& view) {
  const Location location = view.location();
  kgen_operand operand =
      kgen_view(view.data(), number_of(location.device), static_cast<std::int32_t>(view.dtype()),
                static_cast<std::int32_t>(view.rank()), view.shape().data(), view.strides().data());
  if (view.read_only()) operand.flags = KGEN_READ_ONLY;
  if (location.kind == MemoryKind::Pinned) operand.memory = KGEN_MEMORY_PINNED;
  if (location.kind == MemoryKind::Managed) operand.memory = KGEN_MEMORY_MANAGED;
  return operand;
}

/// Ignores the stride of an axis of extent 0 or 1, on which frameworks disagree.
bool same_layout(const kgen_operand& given, const kgen_operand& prepared) {
  if (given.dtype != prepared.dtype || given.rank != prepared.rank) return false;
  for (std::int32_t axis = 0; axis < prepared.rank; ++axis) {
    if (given.shape[axis] != prepared.shape[axis]) return false;
    if (given.shape[axis] > 1 && given.strides[axis] != prepared.strides[axis]) return false;
  }
  return true;
}

template <class Tensor>
kgen_error* describe_tensor(const void* tensor, kgen_operand* view) {
  return guarded([&] {
    const auto& typed = *static_cast<const Tensor*>(required(tensor, "tensor"));
    write_result(view, operand_of(dlpack::view_of(typed, /*read_only=*/false)), "view");
  });
}

}  // namespace

View to_view(const kgen_operand& operand) {
  require_view(operand);
  if (operand.rank < 0 || operand.rank > KGEN_MAX_RANK) {
    fail("rank {} is not within 0 to the limit of {}", operand.rank, kMaxRank);
  }
  const auto rank = static_cast<std::size_t>(operand.rank);
  View::Pointer data = reinterpret_cast<void*>(operand.address);
  data.read_only = is_read_only(operand);
  return {data, operand_dtype(operand), Dims(operand.shape, rank), Dims(operand.strides, rank),
          operand_location(operand)};
}

Input to_input(const kgen_operand& operand) {
  if (operand.kind == KGEN_OPERAND_SCALAR) return to_scalar(operand);
  return to_view(operand);
}

Argument to_argument(const kgen_operand& operand) {
  if (operand.kind == KGEN_OPERAND_SCALAR) return to_scalar(operand);
  const bool read_only = is_read_only(operand);
  void* const pointer = reinterpret_cast<void*>(operand.address);
  if (operand.kind == KGEN_OPERAND_STRUCT) {
    return Argument::of_bytes(required(pointer, "address"), operand.struct_bytes);
  }
  require_view(operand);
  return read_only ? Argument(static_cast<const void*>(pointer)) : Argument(pointer);
}

void* to_output_pointer(const kgen_operand& operand) {
  require_view(operand);
  if (is_read_only(operand)) fail("an output cannot be read-only");
  return reinterpret_cast<void*>(operand.address);
}

const kgen_operand& operand_at(const kgen_operand* items, std::size_t i, const char* name) {
  const std::uint32_t size = versioned(items, name).size;
  const auto* const item =
      reinterpret_cast<const kgen_operand*>(reinterpret_cast<const std::byte*>(items) + i * size);
  if (item->size != size) {
    fail("`{}[{}]` has size {}, but the first item has {}", name, i, item->size, size);
  }
  return versioned(item, name);
}

std::vector<OperandSet> to_sets(const kgen_operand* inputs, std::size_t input_count,
                                const kgen_operand* outputs, std::size_t output_count,
                                std::size_t set_count) {
  if (output_count == 0 && set_count != 0) fail("a set needs at least one output");
  const auto first_of = [](const kgen_operand* items, std::size_t set, std::size_t count,
                           const char* name) {
    return count == 0 ? nullptr : &operand_at(items, set * count, name);
  };
  std::vector<OperandSet> sets;
  for (std::size_t set = 0; set < set_count; ++set) {
    try {
      const Inputs<kFewOperands> in(first_of(inputs, set, input_count, "inputs"), input_count,
                                    "inputs");
      const Views<kFewOperands> out(first_of(outputs, set, output_count, "outputs"), output_count,
                                    "outputs");
      const List<Input> read = in.list();
      const List<View> written = out.list();
      sets.push_back({{read.begin(), read.end()}, {written.begin(), written.end()}});
    } catch (const InvalidArgument& error) {
      fail("set {}: {}", set, error.what());
    }
  }
  return sets;
}

void require_same_layouts(const kgen_operand* items, std::size_t count,
                          std::span<const kgen_operand> prepared, const char* name) {
  if (count != prepared.size()) return;
  for (std::size_t i = 0; i < count; ++i) {
    const kgen_operand& given = operand_at(items, i, name);
    if (given.kind != KGEN_OPERAND_VIEW || prepared[i].kind != KGEN_OPERAND_VIEW) continue;
    if (!same_layout(given, prepared[i])) {
      fail("`{}[{}]` was prepared as {}, not {}; prepare the call again, or use kgen_run", name, i,
           codegen::format_view(to_view(prepared[i])), codegen::format_view(to_view(given)));
    }
    if (given.device != prepared[i].device || given.memory != prepared[i].memory) {
      fail("`{}[{}]` was prepared with `device` {} and `memory` {}, not {} and {}", name, i,
           prepared[i].device, prepared[i].memory, given.device, given.memory);
    }
  }
}

extern "C" {

KGEN_API size_t kgen_dtype_size(int32_t dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  return number < codegen::kDtypes.size() ? codegen::kDtypes[number].size : 0;
}

KGEN_API kgen_error* kgen_from_dlpack(const void* tensor, kgen_operand* view) {
  return describe_tensor<dlpack::Tensor>(tensor, view);
}

KGEN_API kgen_error* kgen_from_dlpack_versioned(const void* tensor, kgen_operand* view) {
  return describe_tensor<dlpack::VersionedTensor>(tensor, view);
}

}  // extern "C"
}  // namespace kgen::c_api
