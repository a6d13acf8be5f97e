// templates/numeric/promotion.cuh has the same rules, for the types that dtypes read as.
#include "codegen/types/promotion.hpp"

#include <array>
#include <utility>

#include "codegen/types/dtype.hpp"
#include "kgen/result.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace codegen {
namespace {

int promotion_rank(Dtype dtype) noexcept {
  constexpr std::array kByKind{0, 2, 1, 3, 4};  // As in DtypeKind, but unsigned is below signed.
  return kByKind[static_cast<std::size_t>(info(dtype).kind)];
}

Dtype without_fp8(Dtype dtype) noexcept {
  return dtype == Dtype::F8E4M3 || dtype == Dtype::F8E5M2 ? Dtype::F32 : dtype;
}

Dtype promote_pair(std::string_view operation, Dtype a, Dtype b) {
  a = without_fp8(a);
  b = without_fp8(b);
  if (a == b) return a;
  if (promotion_rank(a) < promotion_rank(b)) std::swap(a, b);
  const DtypeInfo& high = info(a);
  const DtypeInfo& low = info(b);
  if (high.kind == low.kind) {
    if (high.size == low.size) return Dtype::F32;  // f16 with bf16.
    return high.size > low.size ? a : b;
  }
  if (a == Dtype::C64 && b == Dtype::F64) return Dtype::C128;
  if (high.kind == DtypeKind::Signed && low.kind == DtypeKind::Unsigned && high.size <= low.size) {
    if (b == Dtype::U64) {
      fail("{}: no integer dtype holds both u64 and {}; cast one of them first", operation,
           high.name);
    }
    return std::array{Dtype::I16, Dtype::I32, Dtype::I64}[low.size / 2];
  }
  return a;
}

}  // namespace

Dtype promote_all(std::string_view operation, std::span<const Dtype> dtypes) {
  Dtype promoted = dtypes[0];
  for (const Dtype dtype : dtypes) promoted = promote_pair(operation, promoted, dtype);
  return promoted;
}

}  // namespace codegen

Dtype promote(Dtype a, Dtype b) {
  // They throw for a number that is no dtype.
  size_of(a);
  size_of(b);
  return codegen::promote_pair("promote", a, b);
}

}  // namespace kgen
