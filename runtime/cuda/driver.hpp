// The CUDA driver, opened on first use.
#pragma once

#include <cudaTypedefs.h>

#include <string>
#include <string_view>

// Each symbol is asked for at a fixed version, because some change their signature in later ones.
// The names have no "cu", which keeps them clear of the macros in cuda.h.
#define KGEN_DRIVER_SYMBOLS(X)              \
  X(CtxGetCurrent, 4000)                    \
  X(CtxGetDevice, 2000)                     \
  X(CtxGetId, 12000)                        \
  X(CtxPopCurrent, 4000)                    \
  X(CtxPushCurrent, 4000)                   \
  X(CtxSynchronize, 2000)                   \
  X(DeviceGet, 2000)                        \
  X(DeviceGetAttribute, 2000)               \
  X(DeviceGetCount, 2000)                   \
  X(DeviceGetName, 2000)                    \
  X(DevicePrimaryCtxRelease, 11000)         \
  X(DevicePrimaryCtxRetain, 7000)           \
  X(DeviceTotalMem, 3020)                   \
  X(DriverGetVersion, 2020)                 \
  X(EventCreate, 2000)                      \
  X(EventDestroy, 4000)                     \
  X(EventElapsedTime, 2000)                 \
  X(EventQuery, 2000)                       \
  X(EventRecord, 2000)                      \
  X(EventSynchronize, 2000)                 \
  X(FuncGetAttribute, 2020)                 \
  X(FuncSetAttribute, 9000)                 \
  X(GetErrorName, 6000)                     \
  X(GetErrorString, 6000)                   \
  X(GraphAddChildGraphNode, 10000)          \
  X(GraphDestroy, 10000)                    \
  X(GraphExecDestroy, 10000)                \
  X(GraphInstantiateWithFlags, 11040)       \
  X(GraphLaunch, 10000)                     \
  X(GraphRetainUserObject, 11030)           \
  X(Init, 2000)                             \
  X(LaunchHostFunc, 10000)                  \
  X(LaunchKernel, 4000)                     \
  X(LaunchKernelEx, 11060)                  \
  X(MemAlloc, 3020)                         \
  X(MemAllocFromPoolAsync, 11020)           \
  X(MemFree, 3020)                          \
  X(MemFreeAsync, 11020)                    \
  X(MemFreeHost, 2000)                      \
  X(MemGetAddressRange, 3020)               \
  X(MemGetInfo, 3020)                       \
  X(MemHostAlloc, 2020)                     \
  X(MemHostRegister, 6050)                  \
  X(MemHostUnregister, 4000)                \
  X(MemPoolCreate, 11020)                   \
  X(MemPoolDestroy, 11020)                  \
  X(MemPoolGetAttribute, 11020)             \
  X(MemPoolSetAttribute, 11020)             \
  X(MemPoolTrimTo, 11020)                   \
  X(MemcpyAsync, 4000)                      \
  X(MemcpyPeerAsync, 4000)                  \
  X(MemsetD16Async, 3020)                   \
  X(MemsetD32Async, 3020)                   \
  X(MemsetD8Async, 3020)                    \
  X(ModuleGetFunction, 2000)                \
  X(ModuleLoadData, 2000)                   \
  X(ModuleUnload, 2000)                     \
  X(PointerGetAttributes, 7000)             \
  X(StreamBeginCapture, 10010)              \
  X(StreamCreate, 2000)                     \
  X(StreamDestroy, 4000)                    \
  X(StreamEndCapture, 10000)                \
  X(StreamGetCaptureInfo, 11030)            \
  X(StreamGetId, 12000)                     \
  X(StreamIsCapturing, 10000)               \
  X(StreamSynchronize, 2000)                \
  X(StreamUpdateCaptureDependencies, 11030) \
  X(StreamWaitEvent, 3020)                  \
  X(ThreadExchangeStreamCaptureMode, 10010) \
  X(UserObjectCreate, 11030)                \
  X(UserObjectRelease, 11030)

namespace kgen::runtime::cuda {

struct Driver {
#define KGEN_DECLARE(name, version) PFN_cu##name##_v##version name = nullptr;
  KGEN_DRIVER_SYMBOLS(KGEN_DECLARE)
#undef KGEN_DECLARE

  std::string path;
  int version = 0;

  /// Throws OutOfMemory or DeviceError, saying that `doing` failed, unless the call succeeded.
  void check(CUresult result, std::string_view doing) const {
    if (result != CUDA_SUCCESS) [[unlikely]] {
      raise(result, doing);
    }
  }

  [[noreturn]] void raise(CUresult result, std::string_view doing) const;

  /// Such as "CUDA_ERROR_INVALID_VALUE (invalid argument)".
  std::string describe(CUresult result) const;

  int attribute(CUdevice device, CUdevice_attribute which) const {
    int value = 0;
    check(DeviceGetAttribute(&value, which, device), "reading the GPU's properties");
    return value;
  }

  /// Whether work on the stream would now be captured or, on the legacy stream, invalidate a
  /// capture.
  bool capturing(CUstream stream) const noexcept {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return StreamIsCapturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
  }
};

/// Opens and starts the driver if that has not been done. Throws Unavailable, with the cure.
const Driver& driver();

/// The newest CUDA that the driver supports, such as 12020, or 0 if it has not been started.
int started_driver_version() noexcept;

/// Whether CUDA must not be called: in a child forked after it started, or at exit.
bool driver_unusable() noexcept;

/// Throws Unavailable in those cases.
void require_driver();

/// Takes the driver's symbols from `lookup` rather than from libcuda. For tests and benchmarks,
/// before any other use.
void substitute_driver(PFN_cuGetProcAddress_v12000 lookup) noexcept;

/// Such as "12.2" for 12020.
std::string format_version(int version);

/// Puts this thread in relaxed capture mode for a scope. Otherwise a global capture on any other
/// stream would forbid calls such as cuModuleLoadData.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& api) noexcept : api_(api) {
    api_.ThreadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api_.ThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace kgen::runtime::cuda
