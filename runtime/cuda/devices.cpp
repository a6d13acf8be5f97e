#include "runtime/cuda/devices.hpp"

#include <array>

#include "runtime/cuda/driver.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace runtime {
namespace {

int count_gpus(const cuda::Driver& api) {
  int count = 0;
  api.check(api.DeviceGetCount(&count), "counting the GPUs");
  return count;
}

}  // namespace

DriverReport describe_driver() {
  try {
    const cuda::Driver& api = cuda::driver();
    return {api.path, cuda::format_version(api.version), ""};
  } catch (const Unavailable& error) {
    return {"", "", error.what()};
  }
}

DeviceProperties gpu_properties(int ordinal) {
  const cuda::Driver& api = cuda::driver();
  if (const int count = count_gpus(api); ordinal < 0 || ordinal >= count) {
    fail<Unavailable>("there is no cuda:{}: the driver lists {} GPU{}; see CUDA_VISIBLE_DEVICES",
                      ordinal, count, count == 1 ? "" : "s");
  }
  constexpr std::string_view kDoing = "reading the GPU's properties";
  CUdevice device = 0;
  api.check(api.DeviceGet(&device, ordinal), kDoing);
  const auto attribute = [&](CUdevice_attribute which) { return api.attribute(device, which); };

  std::array<char, 256> name{};
  api.check(api.DeviceGetName(name.data(), name.size() - 1, device), kDoing);

  DeviceProperties properties;
  properties.device = Device::cuda(ordinal);
  properties.name = name.data();
  properties.architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  properties.driver_version = api.version;
  properties.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  properties.max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  properties.shared_bytes_per_block =
      attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  properties.l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  api.check(api.DeviceTotalMem(&properties.memory_bytes, device), kDoing);
  return properties;
}

}  // namespace runtime

void* current_native_context(Device gpu) {
  if (!gpu.is_cuda()) return nullptr;
  const runtime::cuda::Driver& api = runtime::cuda::driver();
  CUcontext current = nullptr;
  CUdevice device = 0;  // The driver's handle for a device is its ordinal.
  const bool is_on_gpu = api.CtxGetCurrent(&current) == CUDA_SUCCESS && current != nullptr &&
                         api.CtxGetDevice(&device) == CUDA_SUCCESS && device == gpu.ordinal();
  return is_on_gpu ? current : nullptr;
}

std::vector<DeviceProperties> gpus() {
  // A forked child is told so, rather than that the machine has no GPU.
  runtime::cuda::require_driver();
  if (!runtime::describe_driver().problem.empty()) return {};

  std::vector<DeviceProperties> found;
  const int count = runtime::count_gpus(runtime::cuda::driver());
  found.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    found.push_back(runtime::gpu_properties(ordinal));
  }
  return found;
}

}  // namespace kgen
