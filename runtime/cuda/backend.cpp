// A GPU's context, streams, events and callbacks.
#include "runtime/cuda/backend.hpp"

#include <utility>

#include "runtime/cuda/devices.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace cuda {
namespace {

class CudaEvent final : public DeviceEvent {
 public:
  CudaEvent(std::shared_ptr<CudaBackend> backend, bool captured)
      : backend_(std::move(backend)),
        api_(backend_->api()),
        epoch_(backend_->epoch()),
        captured_(captured) {
    api_.check(api_.EventCreate(&event_, CU_EVENT_DEFAULT), "making an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    release_if_alive(*backend_, epoch_, [&] { api_.EventDestroy(event_); });
  }

  bool done() const override {
    const CUresult result = run_query([&] { return api_.EventQuery(event_); });
    if (result != CUDA_ERROR_NOT_READY) api_.check(result, "querying an event");
    return result == CUDA_SUCCESS;
  }

  void wait() const override {
    api_.check(run_query([&] { return api_.EventSynchronize(event_); }), "waiting for an event");
  }

  std::chrono::duration<double> since(const DeviceEvent& earlier) const override {
    auto* const start = static_cast<CUevent>(earlier.native());
    float milliseconds = 0;
    api_.check(run_query([&] { return api_.EventElapsedTime(&milliseconds, start, event_); }),
               "timing two events, which must be of one device,");
    return std::chrono::duration<double, std::milli>(milliseconds);
  }

  void* native() const noexcept override { return event_; }
  bool captured() const noexcept override { return captured_; }

  void require_alive() const { require_epoch(Backend::Binding(*backend_).epoch()); }

 private:
  void require_epoch(ContextEpoch epoch) const {
    if (epoch != epoch_) fail<DeviceError>("the event was lost when its CUDA context was reset");
  }

  template <class Query>
  CUresult run_query(Query query) const {
    if (captured_)
      fail("an event recorded during graph capture can only be waited for by a stream");
    const Backend::Binding binding(*backend_);
    require_epoch(binding.epoch());
    const RelaxedCapture relaxed(api_);
    return query();
  }

  std::shared_ptr<CudaBackend> backend_;
  const Driver& api_;
  ContextEpoch epoch_;
  bool captured_;
  CUevent event_ = nullptr;
};

}  // namespace

CudaBackend::CudaBackend(int ordinal, const ContextOptions& options)
    : Backend(gpu_properties(ordinal)),
      api_(driver()),
      adopted_(options.native_context != nullptr),
      dependent_launch_(options.dependent_launch),
      context_(static_cast<CUcontext>(options.native_context)),
      unloader_(std::make_shared<Unloader>(api_)) {
  api_.check(api_.DeviceGet(&device_, ordinal), "opening the GPU");
  if (adopted_) return;
  const RelaxedCapture relaxed(api_);
  api_.check(api_.DevicePrimaryCtxRetain(&context_, device_), "opening the GPU's primary context");
  retains_ = 1;
}

void CudaBackend::start() {
  const Binding binding(*this);
  CUdevice actual = 0;
  api_.check(api_.CtxGetDevice(&actual), "asking for the context's device");
  if (actual != device_) {
    fail("the adopted context is on cuda:{}, not on cuda:{}", actual, device().ordinal());
  }
  create_pool();
}

CudaBackend::~CudaBackend() {
  if (driver_unusable()) return;
  const RelaxedCapture relaxed(api_);
  bool code_in_use = false;
  release_if_alive(*this, epoch(), [&] {
    code_in_use = !unloader_->finish();
    if (code_in_use) return;
    release_deferred(std::nullopt);
    if (check_flag_ != nullptr) api_.MemFreeHost(check_flag_);
  });
  unloader_->begin_epoch(kNoEpoch);
  if (pool_ != nullptr) api_.MemPoolDestroy(pool_);
  // Releasing the last reference resets the context, which would break a graph that uses our code.
  while (!code_in_use && retains_-- > 0) api_.DevicePrimaryCtxRelease(device_);
}

Backend::Entry CudaBackend::enter(Revive revive) {
  // A destructor is told at once, where a call may first sleep to let the process end.
  if (revive == Revive::No && driver_unusable()) throw Unavailable("CUDA cannot be used");
  require_driver();
  unsigned long long id = 0;
  if (api_.CtxGetId(context_, &id) != CUDA_SUCCESS || id != epoch()) [[unlikely]] {
    id = update_epoch(revive);
  }
  CUcontext current = nullptr;
  api_.CtxGetCurrent(&current);
  if (current == context_) return {id, false};
  api_.check(api_.CtxPushCurrent(context_), "binding the CUDA context");
  return {id, true};
}

void CudaBackend::leave() noexcept {
  CUcontext popped = nullptr;
  api_.CtxPopCurrent(&popped);
}

/// Notices a reset by the context's id: its handle stays the same.
ContextEpoch CudaBackend::update_epoch(Revive revive) {
  const std::lock_guard lock(mutex_);
  unsigned long long id = 0;
  CUresult result = api_.CtxGetId(context_, &id);
  if (result != CUDA_SUCCESS && revive == Revive::Yes && !adopted_) {
    CUcontext same = nullptr;
    api_.check(api_.DevicePrimaryCtxRetain(&same, device_), "opening the GPU's primary context");
    ++retains_;
    result = api_.CtxGetId(context_, &id);
  }
  api_.check(result, "reaching the CUDA context");
  if (id != epoch()) {
    unloader_->begin_epoch(id);
    plain_allocations_.clear();
    check_flag_ = nullptr;
    epoch_.store(id, std::memory_order_release);
  }
  return id;
}

void* CudaBackend::create_stream() {
  const RelaxedCapture relaxed(api_);
  CUstream stream = nullptr;
  api_.check(api_.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  unloader_->add_private_stream(stream);
  return stream;
}

void CudaBackend::share_stream(void* stream) {
  const RelaxedCapture relaxed(api_);
  unloader_->share_stream(static_cast<CUstream>(stream));
}

void CudaBackend::drop_stream(void* stream, bool destroy) {
  const RelaxedCapture relaxed(api_);
  auto* const handle = static_cast<CUstream>(stream);
  if (!api_.capturing(handle)) release_deferred(handle);
  unloader_->remove_stream(handle);
  if (destroy) api_.StreamDestroy(handle);
}

bool CudaBackend::survives_reset(void* stream) const noexcept {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

void CudaBackend::synchronize(const Queue& queue) {
  const RelaxedCapture relaxed(api_);
  release_deferred(stream_of(queue));
  const bool unloading = unloader_->waiting() > 0;
  if (unloading) unloader_->fence();
  api_.check(api_.StreamSynchronize(stream_of(queue)), "waiting for the stream");
  if (unloading) unloader_->sweep();
  destroy_finished_callbacks();
}

void CudaBackend::synchronize_device() {
  const RelaxedCapture relaxed(api_);
  api_.check(api_.CtxSynchronize(), "waiting for the device");
}

std::shared_ptr<DeviceEvent> CudaBackend::mark(const Queue& queue) {
  auto event = std::make_shared<CudaEvent>(
      std::static_pointer_cast<CudaBackend>(shared_from_this()), capturing(queue));
  api_.check(api_.EventRecord(static_cast<CUevent>(event->native()), stream_of(queue)),
             "recording an event");
  return event;
}

void CudaBackend::wait(const Queue& queue, const DeviceEvent& event) {
  if (event.native() == nullptr) return;  // The host device's events are done from the start.
  static_cast<const CudaEvent&>(event).require_alive();
  api_.check(api_.StreamWaitEvent(stream_of(queue), static_cast<CUevent>(event.native()), 0),
             "making a stream wait for an event");
}

void CudaBackend::call_back(const Queue& queue, std::function<void()> callback) {
  struct Pending {
    std::function<void()> callback;
    std::shared_ptr<FinishedCallbacks> finished;
  };
  const CUhostFn run = [](void* data) {
    const std::unique_ptr<Pending> pending(static_cast<Pending*>(data));
    pending->callback();
    const std::lock_guard lock(pending->finished->mutex);
    pending->finished->callbacks.push_back(std::move(pending->callback));
  };

  destroy_finished_callbacks();
  auto pending = std::make_unique<Pending>(Pending{std::move(callback), finished_});
  api_.check(api_.LaunchHostFunc(stream_of(queue), run, pending.get()), "queueing a callback");
  static_cast<void>(pending.release());
}

void CudaBackend::destroy_finished_callbacks() {
  std::vector<std::function<void()>> callbacks;  // Destroyed after the lock is released.
  const std::lock_guard lock(finished_->mutex);
  callbacks.swap(finished_->callbacks);
}

}  // namespace cuda

std::shared_ptr<Backend> make_cuda_backend(int ordinal, const ContextOptions& options) {
  auto backend = std::make_shared<cuda::CudaBackend>(ordinal, options);
  backend->start();
  return backend;
}

}  // namespace kgen::runtime
