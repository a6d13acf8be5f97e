// The parts of the DLPack 1.3 ABI that kgen reads. They are declared here because the header that
// distributions package is too old, and so that a host's own dlpack.h cannot clash with kgen's.
#pragma once

#include <cstdint>

#include "kgen/export.h"
#include "kgen/operand.hpp"

namespace kgen::dlpack {

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint32_t kMinorVersion = 3;
inline constexpr std::uint64_t kReadOnlyFlag = 1;
inline constexpr std::uint64_t kCopiedFlag = 2;

inline constexpr std::int32_t kCpu = 1;
inline constexpr std::int32_t kCuda = 2;
inline constexpr std::int32_t kCudaHost = 3;
inline constexpr std::int32_t kCudaManaged = 13;

/// DLTensor, which is also how a DLManagedTensor begins.
struct Tensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t rank;
  std::uint8_t type_code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< Null means dense.
  std::uint64_t byte_offset;
};

/// DLManagedTensorVersioned. Only the first four fields are the same in every major version.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

/// DLPackExchangeAPI. Its functions return 0, or set a Python exception.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeApi* older;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*borrow)(void* object, Tensor* tensor);  ///< May be null.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

/// Borrows the tensor's memory. Throws InvalidArgument for a dtype or device that kgen does not
/// have.
KGEN_API View view_of(const Tensor& tensor, bool read_only);

/// Also throws for another major version, and heeds the tensor's own flags.
KGEN_API View view_of(const VersionedTensor& managed, bool read_only);

}  // namespace kgen::dlpack
