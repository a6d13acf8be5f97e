// Converting the C API's operands to the C++ API's.
#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

#include "runtime/c_api/boundary.hpp"

namespace kgen::c_api {

// Each throws InvalidArgument for an operand that is malformed or of the wrong kind.
View to_view(const kgen_operand& operand);
Input to_input(const kgen_operand& operand);
Argument to_argument(const kgen_operand& operand);
void* to_output_pointer(const kgen_operand& operand);

/// Item `i` of the caller's array, whose items may be larger than this version's.
const kgen_operand& operand_at(const kgen_operand* items, std::size_t i, const char* name);

/// Throws InvalidArgument if a view among the items has another dtype, layout or location than its
/// counterpart. Other differences are left to the call itself.
void require_same_layouts(const kgen_operand* items, std::size_t count,
                          std::span<const kgen_operand> prepared, const char* name);

/// The operands of a multi-tensor call, whose arrays hold one set after another.
std::vector<OperandSet> to_sets(const kgen_operand* inputs, std::size_t input_count,
                                const kgen_operand* outputs, std::size_t output_count,
                                std::size_t set_count);

/// Enough inputs, or outputs, for most calls. Room for kMaxOperands takes 35 KiB of stack.
inline constexpr std::size_t kFewOperands = 8;

/// The caller's array, converted. Up to `Room` items take no heap memory.
template <class T, T (*Convert)(const kgen_operand&), std::size_t Room = kMaxOperands,
          std::size_t Limit = kMaxOperands>
class Converted {
 public:
  Converted(const kgen_operand* items, std::size_t count, const char* name) {
    if (count > Limit) fail("{} {} are over the limit of {}", count, name, Limit);
    items_.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      const kgen_operand& operand = operand_at(items, i, name);
      try {
        items_.push_back(Convert(operand));
      } catch (const InvalidArgument& error) {
        fail("`{}[{}]`: {}", name, i, error.what());
      }
    }
  }

  List<T> list() const noexcept { return std::span<const T>(items_); }

 private:
  alignas(T) std::array<std::byte, Room * sizeof(T)> storage_;
  std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size(),
                                              std::pmr::new_delete_resource()};
  std::pmr::vector<T> items_{std::pmr::polymorphic_allocator<T>(&memory_)};
};

template <std::size_t Room>
using Inputs = Converted<Input, to_input, Room>;
template <std::size_t Room>
using Views = Converted<View, to_view, Room>;

}  // namespace kgen::c_api
