#include <cstdio>
#include <utility>

#include "support/fixed_vector.hpp"
#include "tests/support/fake_driver/machine.hpp"

namespace kgen::fake {
namespace {

// With no destructor, since static contexts use it after the thread's own objects are gone.
thread_local FixedVector<DeviceContext*, 16> context_stack;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

}  // namespace

DeviceContext& Machine::current() {
  if (context_stack.empty()) violate("no current context", CUDA_ERROR_INVALID_CONTEXT);
  if (context_stack.back()->id == 0) violate("a dead context", CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *context_stack.back();
}

void Machine::unsafe_call() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const Stream* stream : streams_) {
    if (stream->capture != nullptr && stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL) {
      violate("an unsafe call during a capture", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
  }
}

void Machine::reset(void* context) {
  finish_all_work();
  const std::lock_guard lock(mutex_);
  static_cast<DeviceContext*>(context)->id = 0;
}

void* Machine::create_context(int device, void* at) {
  const std::lock_guard lock(mutex_);
  DeviceContext& context =
      at != nullptr ? *static_cast<DeviceContext*>(at) : contexts_.emplace_back();
  context = {device, next_id_++};
  return &context;
}

void Machine::Init(unsigned /*flags*/) {
  started_by_ = getpid();
}

void Machine::DriverGetVersion(int* version) {
  *version = kDriverVersion;
}

void Machine::GetErrorName(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ? "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"
                                                      : "CUDA_ERROR";
}

void Machine::GetErrorString(CUresult /*error*/, const char** text) {
  *text = "from the fake driver";
}

void Machine::DeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
}

void Machine::DeviceGetCount(int* count) {
  *count = static_cast<int>(architectures_.size());
}

void Machine::DeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Fake GPU %d", device);
}

void Machine::DeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architectures_.at(device) / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architectures_.at(device) % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 100 << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1}};
  *value = attributes_.contains(attribute) ? attributes_.at(attribute) : values.at(attribute);
}

void Machine::DeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  *bytes = kMemoryBytes;
}

void Machine::DevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  DeviceContext& primary = contexts_.at(device);
  if (primary.id == 0) primary.id = next_id_++;
  ++primary.retains;
  *context = reinterpret_cast<CUcontext>(&primary);
}

void Machine::DevicePrimaryCtxRelease(CUdevice device) {
  DeviceContext& primary = contexts_.at(device);
  if (primary.retains == 0) violate("a release with no retain");
  if (--primary.retains > 0) return;
  for (Stream* stream : streams_) {
    if (stream->context == &primary) run_until(*stream, stream->end());
  }
  // The reset would hide a leak.
  for (const auto& object : objects_) {
    if (object->context == &primary && object->alive() && !object->kind.empty()) {
      note("a leaked " + object->kind);
    }
  }
  primary.id = 0;
}

void Machine::CtxGetCurrent(CUcontext* context) {
  *context = context_stack.empty() ? nullptr : reinterpret_cast<CUcontext>(context_stack.back());
}

void Machine::CtxGetDevice(CUdevice* device) {
  *device = current().device;
}

void Machine::CtxGetId(CUcontext context, unsigned long long* id) {
  *id = reinterpret_cast<DeviceContext*>(context)->id;
  if (*id == 0) throw CUresult{CUDA_ERROR_CONTEXT_IS_DESTROYED};
}

void Machine::CtxPushCurrent(CUcontext context) {
  context_stack.push_back(reinterpret_cast<DeviceContext*>(context));
}

void Machine::CtxPopCurrent(CUcontext* context) {
  if (context_stack.empty()) violate("no current context", CUDA_ERROR_INVALID_CONTEXT);
  CtxGetCurrent(context);
  context_stack.resize(context_stack.size() - 1);
}

void Machine::CtxSynchronize() {
  for (Stream* stream : streams_) {
    if (stream->context != &current()) continue;
    if (stream->capture != nullptr) violate("a stream is capturing");
    run_until(*stream, stream->end());
  }
}

void Machine::ThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
}

}  // namespace kgen::fake
