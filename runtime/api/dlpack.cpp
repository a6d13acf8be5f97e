#include "kgen/dlpack.hpp"

#include <array>
#include <bit>

#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::dlpack {
namespace {

std::uint8_t type_code_of(const codegen::DtypeInfo& dtype) {
  if (dtype.dtype == Dtype::BF16) return 4;
  if (dtype.dtype == Dtype::F8E4M3) return 10;
  if (dtype.dtype == Dtype::F8E5M2) return 12;
  constexpr std::array<std::uint8_t, 5> kByKind{6, 0, 1, 2, 5};  // In the order of DtypeKind.
  return kByKind[static_cast<std::size_t>(dtype.kind)];
}

Dtype tensor_dtype(const Tensor& tensor) {
  for (const codegen::DtypeInfo& dtype : codegen::kDtypes) {
    const bool same = 8 * dtype.size == tensor.bits && type_code_of(dtype) == tensor.type_code;
    if (same && tensor.lanes == 1) return dtype.dtype;
  }
  fail("kgen has no dtype for DLPack's type code {} with {} bits and {} lanes", tensor.type_code,
       tensor.bits, tensor.lanes);
}

Location tensor_location(const Tensor& tensor) {
  switch (tensor.device_type) {
    case kCpu:
      return Device::host();
    case kCuda:
      return Device::cuda(tensor.device_id);
    case kCudaHost:
      return {Device::host(), MemoryKind::Pinned};
    case kCudaManaged:
      return {Device::cuda(tensor.device_id), MemoryKind::Managed};
    default:
      fail("DLPack's device type {} is neither the host nor CUDA", tensor.device_type);
  }
}

/// CuPy divides a negative stride in bytes as if it were unsigned, so that -1 in an f32 array
/// arrives as 2^62 - 1. In bytes again it wraps back to what was meant.
std::int64_t signed_stride(std::int64_t stride, Dtype dtype) noexcept {
  const int shift = std::countr_zero(codegen::info(dtype).size);
  const auto bits = static_cast<std::uint64_t>(stride);
  const bool has_lost_its_sign = bits >> (63 - shift) == 1;
  return has_lost_its_sign ? static_cast<std::int64_t>(bits << shift) >> shift : stride;
}

}  // namespace

View view_of(const Tensor& tensor, bool read_only) {
  if (tensor.rank < 0 || (tensor.rank > 0 && tensor.shape == nullptr)) {
    fail("the DLPack tensor of rank {} has no shape", tensor.rank);
  }
  // In integers, because an empty tensor's data may be null.
  const auto first = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  View::Pointer data = reinterpret_cast<void*>(first);
  data.read_only = read_only;
  const auto rank = static_cast<std::size_t>(tensor.rank);
  const Dims shape(tensor.shape, rank);
  const Dtype dtype = tensor_dtype(tensor);
  // A rank over the limit is refused by View.
  if (tensor.strides == nullptr || rank > kMaxRank)
    return {data, dtype, shape, tensor_location(tensor)};
  FixedVector<std::int64_t, kMaxRank> strides;
  for (const std::int64_t stride : Dims(tensor.strides, rank))
    strides.push_back(signed_stride(stride, dtype));
  return {data, dtype, shape, strides, tensor_location(tensor)};
}

View view_of(const VersionedTensor& managed, bool read_only) {
  if (managed.major != kMajorVersion) {
    fail("the array is in DLPack {}, but kgen reads version {}", managed.major, kMajorVersion);
  }
  // What is written to a copy would be lost.
  const bool unwritable = (managed.flags & (kReadOnlyFlag | kCopiedFlag)) != 0;
  return view_of(managed.tensor, read_only || unwritable);
}

}  // namespace kgen::dlpack
