#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kgen/export.h"

namespace kgen {

/// An element type. The numbers are stable.
enum class Dtype : std::uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128,
};

enum class DtypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex };

KGEN_API DtypeKind kind_of(Dtype dtype);

/// Bytes in one element, which is also the alignment that a pointer to it needs.
KGEN_API std::size_t size_of(Dtype dtype);

/// The name in kgen's notation, such as "bf16".
KGEN_API std::string_view name_of(Dtype dtype);

/// The name in NumPy (with ml_dtypes) and PyTorch, such as "bfloat16".
KGEN_API std::string_view numpy_name_of(Dtype dtype);

/// Reads kgen's, NumPy's or PyTorch's name for a dtype, in any letter case. Throws InvalidArgument.
KGEN_API Dtype parse_dtype(std::string_view name);

}  // namespace kgen
