#include "bench/host/null_driver.hpp"

#include <map>
#include <string_view>

#include "runtime/cuda/driver.hpp"

namespace kgen::bench {
namespace {

/// Every handle points here.
char anything = 0;

template <class... Args>
CUresult succeed(Args... /*ignored*/) {
  return CUDA_SUCCESS;
}

template <class Handle, class... Args>
CUresult give_handle(Handle* handle, Args... /*ignored*/) {
  *handle = reinterpret_cast<Handle>(&anything);
  return CUDA_SUCCESS;
}

template <int kValue, class Number, class... Args>
CUresult give(Number* number, Args... /*ignored*/) {
  *number = kValue;
  return CUDA_SUCCESS;
}

CUresult device_attribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 9
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                                                                       : 132;
  return CUDA_SUCCESS;
}

std::map<std::string_view, void*> null_symbols() {
  runtime::cuda::Driver api;
#define KGEN_SUCCEED(name, version) api.name = succeed;
  KGEN_DRIVER_SYMBOLS(KGEN_SUCCEED)
  api.CtxGetCurrent = give_handle;
  api.DevicePrimaryCtxRetain = give_handle;
  api.StreamCreate = give_handle;
  api.MemPoolCreate = give_handle;
  api.MemAllocFromPoolAsync = give_handle;
  api.DeviceGetCount = give<1>;
  api.DeviceTotalMem = give<1 << 30>;
  api.FuncGetAttribute = give<1024>;
  api.DeviceGetAttribute = device_attribute;
#define KGEN_LIST(name, version) {"cu" #name, reinterpret_cast<void*>(api.name)},
  return {KGEN_DRIVER_SYMBOLS(KGEN_LIST)};
}

CUresult look_up(const char* symbol, void** address, int /*version*/, cuuint64_t /*flags*/,
                 CUdriverProcAddressQueryResult* /*found*/) {
  static const auto symbols = null_symbols();
  *address = symbols.at(symbol);
  return CUDA_SUCCESS;
}

}  // namespace

void use_null_driver() {
  runtime::cuda::substitute_driver(look_up);
}

}  // namespace kgen::bench
