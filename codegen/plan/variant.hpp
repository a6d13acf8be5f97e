// A variant is all that a kernel's source depends on, apart from its operation. Fields that a
// family does not use stay zero, so that equal kernels have equal variants.
#pragma once

#include <cstring>
#include <string_view>

#include "codegen/types/dtype.hpp"
#include "kgen/operand.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

struct KernelFamily;

/// How a thread loads or stores a vector, which is some consecutive positions of the domain.
enum class Access : std::uint8_t {
  Scalar,     ///< The value is an argument.
  Aligned,    ///< Contiguous, in one access.
  Unaligned,  ///< Contiguous, but starting anywhere.
  Repeated,   ///< One element, broadcast.
  PerRow,     ///< One element for each of the two rows that the vector may touch.
  TwoRows,    ///< One access an element, in those two rows.
  Scattered,  ///< One access an element, anywhere.
  Empty,      ///< None: the array has no elements.
};

/// How a position becomes an offset.
enum class Mapping : std::uint8_t {
  Fixed,   ///< Always zero.
  Linear,  ///< The position itself.
  Affine,  ///< By strides, which are arguments.
};

struct OperandVariant {
  Dtype dtype{};
  Access access = Access::Scalar;
  Mapping mapping = Mapping::Fixed;
  bool reversed = false;          ///< A vector's later elements are at lower addresses.
  std::uint8_t shared_width = 0;  ///< If it goes through shared memory, its vector width there.
  std::uint8_t own_axes = 0;      ///< If it is indexed, the room for its own extents.

  bool is_indexed() const noexcept { return own_axes != 0; }
  bool through_shared() const noexcept { return shared_width != 0; }
  friend bool operator==(const OperandVariant&, const OperandVariant&) = default;
};

/// How the kernel goes through the domain.
struct Traversal {
  const KernelFamily* family = nullptr;
  std::uint16_t max_threads = 0;  ///< The largest block that the kernel is compiled for.
  std::uint8_t rank = 0;
  std::uint8_t vector_width = 0;
  std::uint8_t unroll = 0;  ///< Vectors that a thread has in flight.
  bool vectors_cross_rows = false;
  bool index64 = false;
  bool exact = false;  ///< The geometry is part of the source.
  Mapping index_mapping = Mapping::Fixed;
  std::uint8_t shape_rank = 0;  ///< Room for the caller's own axes, for `coord` and `extent`.
  std::array<std::byte, 70> family_bytes{};

  /// A struct of the family's own choices, which are hashed and compared as bytes.
  template <class Choices>
  void set_choices(const Choices& choices) noexcept {
    static_assert(std::has_unique_object_representations_v<Choices> &&
                  sizeof choices <= sizeof family_bytes);
    std::memcpy(family_bytes.data(), &choices, sizeof choices);
  }
  template <class Choices>
  Choices choices() const noexcept {
    Choices stored;
    std::memcpy(static_cast<void*>(&stored), family_bytes.data(), sizeof stored);
    return stored;
  }

  friend bool operator==(const Traversal& a, const Traversal& b) noexcept {
    return std::memcmp(&a, &b, sizeof a) == 0;
  }
};

struct Variant {
  Traversal traversal;
  FixedVector<OperandVariant, kMaxOperands> operands;

  /// The mapping of one of a Layout's operands, the last of which may be the index.
  Mapping& mapping(std::size_t i) noexcept {
    return i < operands.size() ? operands[i].mapping : traversal.index_mapping;
  }

  /// What is hashed and compared: all but the unused room for operands.
  std::string_view bytes() const noexcept {
    return {reinterpret_cast<const char*>(this), reinterpret_cast<const char*>(operands.end())};
  }

  friend bool operator==(const Variant& a, const Variant& b) noexcept {
    return a.bytes() == b.bytes();
  }
};

static_assert(std::has_unique_object_representations_v<Traversal> &&
                  std::has_unique_object_representations_v<OperandVariant> &&
                  offsetof(Variant, operands) == sizeof(Traversal) && alignof(OperandVariant) == 1,
              "variants are hashed as bytes, so they must have no padding");

}  // namespace kgen::codegen
