#include "runtime/stream/stream.hpp"

#include "support/fail.hpp"

namespace kgen::runtime {

Stream::Stream(std::shared_ptr<DeviceState> state, std::optional<void*> native,
               Recording* recording)
    : state_(std::move(state)),
      owned_(!native),
      native_(native.value_or(nullptr)),
      recording_(recording) {
  const Backend::Binding binding(*state_->backend);
  recreate(binding.epoch());
}

Stream::~Stream() {
  Backend& backend = *state_->backend;
  release_if_alive(backend, epoch_, [&] { backend.drop_stream(native_, owned_); });
}

void Stream::recreate(ContextEpoch epoch) {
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

}  // namespace kgen::runtime
