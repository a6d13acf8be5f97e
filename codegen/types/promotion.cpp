// templates/numeric/promotion.cuh has the same rules, for the types that dtypes read as.
#include "codegen/types/promotion.hpp"

#include <array>
#include <utility>
#include <vector>

#include "codegen/manifest/notation.hpp"
#include "codegen/ops/builtins.hpp"
#include "codegen/ops/operation.hpp"
#include "codegen/types/dtype.hpp"
#include "kgen/result.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace codegen {
namespace {

int promotion_rank(Dtype dtype) noexcept {
  switch (info(dtype).kind) {
    case DtypeKind::Bool:
      return 0;
    case DtypeKind::Unsigned:
      return 1;
    case DtypeKind::Signed:
      return 2;
    case DtypeKind::Float:
      return 3;
    case DtypeKind::Complex:
      break;
  }
  return 4;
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

Dtype expression_dtype(const Operation& operation, List<Input> inputs) {
  std::vector<Dtype> views;
  std::vector<Dtype> scalars;
  for (const Input& input : inputs) {
    (input.view() != nullptr ? views : scalars).push_back(input.dtype());
  }
  if (inputs.empty()) {
    fail("{} has no input to take a result dtype from; give it an output", operation.label());
  }
  return promote_all(operation.label(), views.empty() ? scalars : views);
}

std::vector<std::int64_t> broadcast_inputs(const Operation& operation, List<Input> inputs) {
  std::vector<std::int64_t> shape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const View* view = inputs[i].view();
    if (view == nullptr) continue;
    if (view->rank() > shape.size()) shape.insert(shape.begin(), view->rank() - shape.size(), 1);
    auto so_far = shape.end() - static_cast<std::ptrdiff_t>(view->rank());
    for (const std::int64_t extent : view->shape()) {
      if (*so_far == 1) *so_far = extent;
      if (extent != 1 && extent != *so_far) {
        fail("{}: {}={} does not broadcast with the inputs before it: an extent of {} meets {}",
             operation.label(), operation.inputs[i], format_view(*view), extent, *so_far);
      }
      ++so_far;
    }
  }
  return shape;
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

Result result_of(const Elementwise& operation, List<Input> inputs) {
  const codegen::Operation& op = codegen::Operation::of(operation);
  if (inputs.size() != op.inputs.size()) {
    fail("{} takes {} inputs, but was given {}", op.label(), op.inputs.size(), inputs.size());
  }
  std::vector<Dtype> dtypes;
  for (const Input& input : inputs) dtypes.push_back(input.dtype());
  const Dtype dtype = op.builtin.empty()
                          ? codegen::expression_dtype(op, inputs)
                          : codegen::result_dtype(codegen::builtin_named(op.builtin), dtypes);
  return {dtype, codegen::broadcast_inputs(op, inputs)};
}

}  // namespace kgen
