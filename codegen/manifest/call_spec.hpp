// A call with no memory behind it: what manifests, the command line and messages speak of.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/manifest/sizes.hpp"
#include "codegen/ops/operation.hpp"
#include "codegen/types/operands.hpp"

namespace kgen::codegen {

/// Storage starts at a multiple of this many bytes.
inline constexpr std::size_t kStorageAlignment = 256;

/// One operand, such as `x=f32[8]:[-1]+7` or `f32(2.5)`.
struct OperandSpec {
  std::string name;  ///< May be empty for a built-in.
  Dtype dtype = Dtype::F32;
  std::optional<Scalar> scalar;  ///< If set, the fields below are unused.
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;  ///< Elements from the start of the storage to the first element.
  std::size_t subscripts = 0;
  /// Null unless the layout names sizes. The three fields above are then for their least values.
  std::shared_ptr<const LayoutFormula> formula{};

  /// Sets the shape, strides and offset, which allocates only the first time. Throws
  /// InvalidArgument if they fit no storage.
  void lay_out(const LayoutFormula& layout, std::span<const std::int64_t> sizes);

  View view_over(void* storage, Location location) const;

  /// The name as an operation declares it, such as `table[]`.
  std::string declaration() const;

  /// From the start of the storage to the end of the last element reached.
  std::size_t storage_bytes() const;
};

struct CallSpec {
  Elementwise operation;
  std::vector<OperandSpec> inputs;
  std::vector<OperandSpec> outputs;

  /// A live call, with each pointer's misalignment as its offset.
  static CallSpec of(const Operation& operation, Operands operands);

  /// Views over `storage`, which has one pointer an operand, inputs first; a scalar's is ignored.
  OwnedOperands bind(std::span<void* const> storage, Location location) const;

  /// With a placeholder for each operand's storage: enough to lower and plan.
  OwnedOperands bind_placeholders() const;
};

}  // namespace kgen::codegen
