// What is known about each dtype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kgen/dtype.hpp"

namespace kgen::codegen {

using kgen::DtypeKind;

struct DtypeInfo {
  Dtype dtype;
  std::string_view name;   ///< In kgen's notation.
  std::string_view alias;  ///< Its name in NumPy (with ml_dtypes) and PyTorch.
  std::uint8_t size;
  DtypeKind kind;
};

inline constexpr std::array<DtypeInfo, 17> kDtypes{{
    {Dtype::Bool, "bool", "bool", 1, DtypeKind::Bool},
    {Dtype::I8, "i8", "int8", 1, DtypeKind::Signed},
    {Dtype::I16, "i16", "int16", 2, DtypeKind::Signed},
    {Dtype::I32, "i32", "int32", 4, DtypeKind::Signed},
    {Dtype::I64, "i64", "int64", 8, DtypeKind::Signed},
    {Dtype::U8, "u8", "uint8", 1, DtypeKind::Unsigned},
    {Dtype::U16, "u16", "uint16", 2, DtypeKind::Unsigned},
    {Dtype::U32, "u32", "uint32", 4, DtypeKind::Unsigned},
    {Dtype::U64, "u64", "uint64", 8, DtypeKind::Unsigned},
    {Dtype::F8E4M3, "f8e4m3", "float8_e4m3fn", 1, DtypeKind::Float},
    {Dtype::F8E5M2, "f8e5m2", "float8_e5m2", 1, DtypeKind::Float},
    {Dtype::F16, "f16", "float16", 2, DtypeKind::Float},
    {Dtype::BF16, "bf16", "bfloat16", 2, DtypeKind::Float},
    {Dtype::F32, "f32", "float32", 4, DtypeKind::Float},
    {Dtype::F64, "f64", "float64", 8, DtypeKind::Float},
    {Dtype::C64, "c64", "complex64", 8, DtypeKind::Complex},
    {Dtype::C128, "c128", "complex128", 16, DtypeKind::Complex},
}};

/// The dtype must be valid, as that of every View and Scalar is.
constexpr const DtypeInfo& info(Dtype dtype) noexcept {
  return kDtypes[static_cast<std::size_t>(dtype)];
}

}  // namespace kgen::codegen
