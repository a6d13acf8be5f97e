#include "runtime/stream/stream.hpp"

#include "support/fail.hpp"

namespace kgen::runtime {

Stream::Stream(std::shared_ptr<ContextState> state, std::optional<void*> native,
               Recording* recording)
    : state_(std::move(state)),
      owned_(!native),
      native_(native.value_or(nullptr)),
      recording_(recording) {
  const Backend::Binding binding(*state_->backend);
  renew(binding.epoch());
}

Stream::~Stream() {
  Backend& backend = *state_->backend;
  release_if_alive(backend, epoch_, [&] { backend.drop_stream(native_, owned_); });
}

void Stream::renew(ContextEpoch epoch) {
  const std::lock_guard lock(mutex_);
  if (epoch == epoch_) return;
  Backend& backend = *state_->backend;
  if (owned_) {
    native_ = backend.create_stream();
  } else if (epoch_ == kNoEpoch || backend.survives_reset(native_)) {
    backend.share_stream(native_);
  } else {
    fail<DeviceError>(
        "the adopted stream was lost when its CUDA context was reset; make a new kgen context");
  }
  shared_ = !owned_;
  epoch_.store(epoch, std::memory_order_release);
}

void Stream::share(const Queue& queue) {
  if (queue.borrowed()) return;
  const std::lock_guard lock(mutex_);
  if (!shared_.exchange(true)) state_->backend->share_stream(native_);
}

void CallScope::refuse_capture(std::string_view what) const {
  if (backend().capturing(queue_)) {
    fail(
        "{} is not possible while the stream is captured into a graph or batch; do it before or "
        "after",
        what);
  }
}

void* CallScope::allocate(std::size_t bytes) const {
  void* const memory = backend().allocate(queue_, bytes);
  if (memory == nullptr) {
    const MemoryUsage usage = backend().memory_usage();
    fail<OutOfMemory>(
        "cannot allocate {} bytes on {}: {} of {} are free, and this context has {} in use", bytes,
        backend().properties().name, usage.device_free, usage.device_total, state_.meter.in_use());
  }
  state_.meter.add(bytes);
  return memory;
}

void CallScope::free(void* memory, std::size_t bytes) const {
  state_.meter.remove(bytes);
  backend().release(queue_, MemorySource::Pool, memory);
}

Temporaries::~Temporaries() {
  // Nothing is allocated during a capture, and outside one a release does not throw.
  for (const Block& block : blocks_) scope_.free(block.memory, block.bytes);
}

void* Temporaries::get(std::size_t bytes) {
  if (blocks_.size() == blocks_.capacity()) blocks_.reserve(2 * blocks_.size() + 1);
  return blocks_.emplace_back(Block{scope_.allocate(bytes), bytes}).memory;
}

}  // namespace kgen::runtime
