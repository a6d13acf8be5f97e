// Making contexts, and ordering their work.
#include "kgen/context.hpp"

#include "runtime/api/context_state.hpp"

#include "support/fail.hpp"

namespace kgen {
namespace {

using runtime::CallScope;

std::shared_ptr<runtime::ContextState> open_context(const Engine& engine, Device device,
                                                    ContextOptions options) {
  if (!device.is_cuda() &&
      (options.native_context != nullptr || options.native_stream.value_or(nullptr) != nullptr)) {
    fail("the host device cannot adopt a CUDA context or stream");
  }
  options.dependent_launch &= runtime::EngineCore::of(engine)->settings().dependent_launch;
  return std::make_shared<runtime::ContextState>(
      engine,
      device.is_cuda() ? runtime::make_cuda_backend(device.ordinal(), options)
                       : runtime::make_host_backend(),
      options.checked);
}

}  // namespace

Context::Context(const Engine& engine, Device device, const ContextOptions& options)
    : stream_(std::make_shared<runtime::Stream>(open_context(engine, device, options),
                                                options.native_stream)) {}

Device Context::device() const noexcept {
  return properties().device;
}

const DeviceProperties& Context::properties() const noexcept {
  return stream_->state()->backend->properties();
}

void* Context::native_context() const {
  return CallScope(*stream_, borrowed_).backend().native_context();
}

void* Context::native_stream() const {
  const CallScope scope(*stream_, borrowed_);
  stream_->share(scope.queue());
  return scope.queue().stream;
}

Context Context::on(void* native_stream) const noexcept {
  return {stream_, device().is_cuda() ? std::optional(native_stream) : std::nullopt};
}

Context Context::with_new_stream() const {
  return {std::make_shared<runtime::Stream>(stream_->state(), std::nullopt), std::nullopt};
}

void Context::synchronize() const {
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("synchronize");
  scope.backend().synchronize(scope.queue());
  launcher_of(scope).checks().raise_failure(scope.epoch());
}

void Context::synchronize_device() const {
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("synchronize");
  scope.backend().synchronize_device();
  synchronize();
}

bool Context::capturing() const {
  const CallScope scope(*stream_, borrowed_);
  return scope.backend().capturing(scope.queue());
}

Event Context::record_event() const {
  const CallScope scope(*stream_, borrowed_);
  return Event(scope.backend().mark(scope.queue()));
}

void Context::wait(const Event& event) const {
  const CallScope scope(*stream_, borrowed_);
  if (event.event_->captured()) stream_->share(scope.queue());
  scope.backend().wait(scope.queue(), *event.event_);
}

void Context::when_done(std::function<void()> callback) const {
  if (!callback) fail("when_done: the callback is empty");
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("when_done");
  scope.backend().call_back(scope.queue(), [call = std::move(callback)]() noexcept {
    try {
      call();
    } catch (...) {
      // An exception must not escape into the driver's thread.
    }
  });
}

Batch Context::record(const std::function<void(const Context&)>& calls) const {
  runtime::Recording recording;
  // On a stream of its own, so that other threads can go on using this one.
  const auto stream = std::make_shared<runtime::Stream>(stream_->state(), std::nullopt, &recording);
  const CallScope scope(*stream, std::nullopt);
  return Batch(scope.backend().capture(scope.queue(), [&] {
    // The caller may keep a copy of the context, so detach it from the recording on the way out.
    const std::unique_ptr<runtime::Stream, void (*)(runtime::Stream*)> ender(
        stream.get(), [](runtime::Stream* recorder) { recorder->end_recording(); });
    calls(Context(stream, std::nullopt));
  }));
}

void Context::run(const Batch& batch) const {
  const CallScope scope(*stream_, borrowed_);
  if (&batch.graph_->backend() != &scope.backend()) {
    fail("the batch was recorded by another context; run it on a stream of that one");
  }
  batch.graph_->replay(scope.queue());
}

bool Event::done() const {
  return event_->done();
}

void Event::wait() const {
  event_->wait();
}

std::chrono::duration<double> Event::since(const Event& earlier) const {
  if ((native() == nullptr) != (earlier.native() == nullptr)) {
    fail("an event of the host device cannot be timed against one of a GPU");
  }
  earlier.wait();
  wait();
  return event_->since(*earlier.event_);
}

void* Event::native() const noexcept {
  return event_->native();
}

}  // namespace kgen
