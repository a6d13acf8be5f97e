#include "runtime/cuda/driver.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/os/shared_library.hpp"

namespace kgen::runtime::cuda {
namespace {

enum class Phase : std::uint8_t { Usable, Forked, Exiting };

constinit std::atomic<Phase> process_phase{Phase::Usable};
constinit std::atomic<int> started_version{0};
constinit std::atomic<PFN_cuGetProcAddress_v12000> substitute_lookup{nullptr};

/// The library is never closed: the driver's threads run its code until the process ends.
PFN_cuGetProcAddress_v12000 open_libcuda() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    fail<Unavailable>("no NVIDIA driver was found ({}); install one, or use the host device",
                      dlerror());
  }
  void* const lookup = dlsym(library, "cuGetProcAddress_v2");
  if (lookup == nullptr) {
    fail<Unavailable>("the NVIDIA driver is older than CUDA 12.0; install release 525 or later");
  }
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(lookup);
}

/// Every function of the toolkit's stub gives this error.
void refuse_stub(CUresult result, const std::string& path) {
  if (result != CUDA_ERROR_STUB_LIBRARY) return;
  fail<Unavailable>(
      "{} is the CUDA toolkit's stub, which is only for linking; take its folder out of "
      "LD_LIBRARY_PATH, so that the driver's libcuda.so.1 is found",
      path);
}

void* driver_symbol(PFN_cuGetProcAddress_v12000 lookup, const std::string& path, const char* name,
                    int version) {
  void* address = nullptr;
  const CUresult result =
      lookup(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  refuse_stub(result, path);
  // An unknown symbol gives success and null.
  if (result != CUDA_SUCCESS || address == nullptr) {
    fail<Unavailable>("the NVIDIA driver lacks {}; install release 525 or later", name);
  }
  return address;
}

Driver start_driver() {
  const ForeignCall call;
  auto lookup = substitute_lookup.load();
  if (lookup == nullptr) lookup = open_libcuda();

  Driver api;
  api.path = file_holding(reinterpret_cast<void*>(lookup));
#define KGEN_LOOK_UP(name, version) \
  api.name =                        \
      reinterpret_cast<decltype(api.name)>(driver_symbol(lookup, api.path, "cu" #name, version));
  KGEN_DRIVER_SYMBOLS(KGEN_LOOK_UP)
#undef KGEN_LOOK_UP

  api.DriverGetVersion(&api.version);

  if (const CUresult result = api.Init(0); result != CUDA_SUCCESS) {
    refuse_stub(result, api.path);
    fail<Unavailable>("the NVIDIA driver did not start: {}; {}", api.describe(result),
                      result == CUDA_ERROR_NOT_INITIALIZED
                          ? "if this process was forked from one that used CUDA, spawn it instead"
                          : "see that nvidia-smi lists a GPU, or use the host device");
  }
  // Registered after cuInit, so that it runs before the driver's own exit handlers.
  std::atexit([] {
    begin_exit();
    process_phase = Phase::Exiting;
  });
  started_version = api.version;
  return api;
}

/// The starts that are under way or have succeeded. A child forked while there is one is refused.
constinit std::atomic<int> driver_starts{0};

Driver start_driver_and_watch_forks() {
  process_wide([] {
    return pthread_atfork(nullptr, nullptr, [] {
      if (driver_starts > 0) process_phase = Phase::Forked;
    });
  });
  ++driver_starts;
  try {
    return start_driver();
  } catch (...) {
    --driver_starts;
    throw;
  }
}

}  // namespace

const Driver& driver() {
  require_driver();
  // A failure is tried again at the next call.
  return process_wide([] { return start_driver_and_watch_forks(); });
}

int started_driver_version() noexcept {
  return started_version;
}

bool driver_unusable() noexcept {
  return process_phase.load(std::memory_order_relaxed) != Phase::Usable;
}

void require_driver() {
  if (!driver_unusable()) [[likely]] {
    return;
  }
  if (process_phase == Phase::Exiting) fail_at_exit("CUDA");
  fail<Unavailable>(
      "CUDA cannot be used in a process forked after it started; fork before the first GPU context "
      "is made, or spawn the process instead");
}

void substitute_driver(PFN_cuGetProcAddress_v12000 lookup) noexcept {
  substitute_lookup = lookup;
}

std::string format_version(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (GetErrorName(result, &name) != CUDA_SUCCESS ||
      GetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", name, meaning);
}

void Driver::raise(CUresult result, std::string_view doing) const {
  if (process_phase == Phase::Exiting) fail_at_exit("CUDA");
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      fail<OutOfMemory>("{} failed: {}; free some memory and try again", doing, describe(result));
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
      fail<DeviceError>(
          "{} failed: {}; an earlier kernel faulted, which ends CUDA for this process. A checked "
          "context finds views that leave their memory",
          doing, describe(result));
    default:
      fail<DeviceError>("{} failed: {}", doing, describe(result));
  }
}

}  // namespace kgen::runtime::cuda
