// Loading and launching code on a GPU.
#include <algorithm>

#include "runtime/cuda/backend.hpp"
#include "support/fail.hpp"

namespace kgen::runtime::cuda {
namespace {

/// cuModuleUnload waits for the GPU, so a load first lets this many evicted modules build up.
constexpr std::size_t kUnloadBatch = 8;

/// The first driver whose graphs can hold a dependent launch.
constexpr int kDependentGraphsVersion = 12030;

class CudaCode final : public Code {
 public:
  CudaCode(const Driver& api, std::shared_ptr<Unloader> unloader, CUmodule module,
           ContextEpoch epoch)
      : api_(api), unloader_(std::move(unloader)), module_(module), epoch_(epoch) {
    unloader_->count_loaded();
  }
  CudaCode(const CudaCode&) = delete;
  CudaCode& operator=(const CudaCode&) = delete;
  ~CudaCode() override { unloader_->retire(module_, epoch_, untracked_); }

  Function function(const std::string& symbol) const override {
    const RelaxedCapture relaxed(api_);
    CUfunction function = nullptr;
    api_.check(api_.ModuleGetFunction(&function, module_, symbol.c_str()), "loading a kernel");
    int threads = 0;
    api_.check(api_.FuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function),
               "reading a kernel's limits");
    return {function, static_cast<unsigned>(threads)};
  }

  void mark_untracked() noexcept { untracked_.store(true, std::memory_order_relaxed); }

  /// Saves a graph from retaining the module once for each launch. Only the latest capture is
  /// remembered, which at worst costs an interleaved capture a second reference.
  bool kept_by(cuuint64_t capture) const noexcept { return last_capture_ == capture; }
  void mark_kept_by(cuuint64_t capture) noexcept { last_capture_ = capture; }

 private:
  const Driver& api_;
  std::shared_ptr<Unloader> unloader_;
  CUmodule module_;
  ContextEpoch epoch_;
  std::atomic<bool> untracked_{false};
  std::atomic<cuuint64_t> last_capture_{~cuuint64_t{0}};
};

/// Whether the driver refused the code itself, rather than being short of memory or broken.
bool is_mismatch(CUresult result) {
  return result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE ||
         result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_INVALID_PTX ||
         result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
}

/// Dynamic shared memory past 48 KiB is opt-in. This opts in to the device's whole limit, so that
/// threads launching with different sizes cannot lower it under each other.
void allow_shared_memory(const Driver& api, const Launch& launch, std::size_t device_limit) {
  constexpr std::string_view kDoing = "raising a kernel's limit on shared memory";
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  auto* const function = static_cast<CUfunction>(launch.function);
  int allowed = 0;
  api.check(api.FuncGetAttribute(&allowed, kLimit, function), kDoing);
  if (launch.grid.shared_bytes <= static_cast<unsigned>(allowed)) return;
  int fixed = 0;
  api.check(api.FuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), kDoing);
  api.check(api.FuncSetAttribute(function, kLimit, static_cast<int>(device_limit) - fixed), kDoing);
}

CUresult launch_kernel(const Driver& api, CUstream stream, const Launch& launch, bool dependent) {
  auto* const function = static_cast<CUfunction>(launch.function);
  const auto& [blocks, threads, shared] = launch.grid;
  if (!dependent) {
    return api.LaunchKernel(function, blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z,
                            shared, stream, launch.parameters, nullptr);
  }
  CUlaunchAttribute attribute{};
  attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  attribute.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{blocks.x,  blocks.y, blocks.z, threads.x,  threads.y,
                              threads.z, shared,   stream,   &attribute, 1};
  return api.LaunchKernelEx(&config, function, launch.parameters, nullptr);
}

}  // namespace

CUmodule CudaBackend::load_module(const Image& image) {
  CUmodule module = nullptr;
  const auto attempt = [&](const std::string& code) {
    CUresult result = api_.ModuleLoadData(&module, code.c_str());
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      trim_pool();
      result = api_.ModuleLoadData(&module, code.c_str());
    }
    return result;
  };

  CUresult result = image.binary.empty() ? CUDA_ERROR_NO_BINARY_FOR_GPU : attempt(image.binary);
  if (is_mismatch(result) && !image.ptx.empty()) result = attempt(image.ptx);
  if (is_mismatch(result)) {
    fail<ImageRefused>(
        "the driver, which supports CUDA {}, cannot load code that {} built for {} on this {} GPU: "
        "{}; update the driver, or set KGEN_NVRTC to an NVRTC no newer than it",
        format_version(api_.version), image.compiler, image.target.name(), target().name(),
        api_.describe(result));
  }
  api_.check(result, "loading a kernel");
  return module;
}

std::shared_ptr<Code> CudaBackend::load(const Queue& queue, const Image& image) {
  const RelaxedCapture relaxed(api_);
  // The load is about to wait for the GPU, which makes this the cheapest time to unload.
  const bool unloading = unloader_->waiting() >= kUnloadBatch && !capturing(queue);
  if (unloading) unloader_->fence();
  auto code = std::make_shared<CudaCode>(api_, unloader_, load_module(image), epoch());
  if (unloading) unloader_->sweep();
  return code;
}

void CudaBackend::launch(const Queue& queue, const std::shared_ptr<Code>& code,
                         const Launch& launch) {
  const bool captured = capturing(queue);
  if (captured) [[unlikely]] {
    keep_for_capture(queue, code);
  }
  if (launch.grid.shared_bytes > 0) [[unlikely]] {
    allow_shared_memory(api_, launch, properties().shared_bytes_per_block);
  }
  const bool dependent = launch.dependent_launch && dependent_launch_ &&
                         (!captured || api_.version >= kDependentGraphsVersion);
  api_.check(launch_kernel(api_, stream_of(queue), launch, dependent), "launching a kernel");
  if (!captured) keep_for_queue(queue, {&code, 1});
}

void CudaBackend::keep_for_queue(const Queue& queue, std::span<const std::shared_ptr<Code>> code) {
  // The per-thread stream differs from thread to thread, so it is treated as borrowed.
  const bool borrowed = queue.borrowed() || queue.stream == CU_STREAM_PER_THREAD;
  // Read after the launch: if the stream is shared later, the event recorded then covers this too.
  if (!borrowed && !queue.shared->load()) return;
  if (unloader_->note_launch(stream_of(queue), borrowed)) return;
  for (const auto& one : code) static_cast<CudaCode&>(*one).mark_untracked();
}

void CudaBackend::keep_for_capture(const Queue& queue, const std::shared_ptr<Code>& code) {
  if (queue.recording != nullptr) {
    const std::lock_guard lock(queue.recording->mutex);
    auto& kept = queue.recording->code;
    if (std::find(kept.begin(), kept.end(), code) == kept.end()) kept.push_back(code);
    return;
  }

  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  api_.check(api_.StreamGetCaptureInfo(stream_of(queue), &status, &id, nullptr, nullptr, nullptr),
             "identifying the graph being captured");
  auto& kept = static_cast<CudaCode&>(*code);
  if (kept.kept_by(id)) return;
  give_to_graph(queue, code);
  kept.mark_kept_by(id);
}

}  // namespace kgen::runtime::cuda
