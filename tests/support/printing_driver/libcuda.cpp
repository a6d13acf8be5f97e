// A libcuda.so.1 with just enough for examples/exported. It prints each allocation, and each launch
// with the first three words of its parameter.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) {
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext) {
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) {
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  std::printf("allocate %llu\n", *address);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, std::size_t bytes) {
  std::memcpy(reinterpret_cast<void*>(target), source, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, std::size_t bytes) {
  std::memcpy(target, reinterpret_cast<const void*>(source), bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule*, const void* image) {
  return std::memcmp(image, "\177ELF", 4) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char* name) {
  std::printf("%s", name);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream, void** parameters, void**) {
  const auto* const words = static_cast<const std::uint64_t*>(parameters[0]);
  std::printf(" %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", blocks, threads, words[0], words[1],
              words[2]);
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
