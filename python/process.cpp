#include "python/process.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "python/in_flight.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {
namespace {

struct OpenContext {
  Context context;
  void* native;  ///< The CUcontext.
  bool is_primary;
  bool used_since_wait = true;
  bool of_old_engine = false;  ///< It takes no new work, but is still waited for.
};

struct ProcessState {
  std::optional<Engine> engine;
  std::vector<OpenContext*> contexts;
  std::optional<int> gpu_count;
};

ProcessState& state = *new ProcessState;

/// With `native` null, the device's primary context.
OpenContext* find_open(Device device, const void* native) {
  for (OpenContext* const open : state.contexts) {
    const bool matches = native == nullptr ? open->is_primary : open->native == native;
    if (matches && !open->of_old_engine && open->context.device() == device) return open;
  }
  return nullptr;
}

OpenContext* open_new(Device device, void* native) {
  const Context context(process_engine(), device,
                        {.native_context = native, .native_stream = nullptr});
  return state.contexts.emplace_back(
      new OpenContext{context, context.native_context(), native == nullptr});
}

/// Waiting for a whole device would spoil a capture on any of its streams.
void refuse_capture(const Context& context) {
  for (const nb::handle stream : frameworks().attr("current_streams")(context.device().ordinal())) {
    if (context.on(reinterpret_cast<void*>(nb::cast<std::uintptr_t>(stream))).capturing()) {
      refuse("synchronize is not possible while a CUDA graph is captured; call it before or after");
    }
  }
}

void wait_for(OpenContext& open) {
  const bool used = std::exchange(open.used_since_wait, false);
  // The owner of any other context may have destroyed it.
  const bool surely_exists =
      open.is_primary || open.native == current_native_context(open.context.device());
  if (!surely_exists && !used) return;
  try {
    without_gil([&] { open.context.synchronize_device(); });
  } catch (const DeviceError&) {
    if (surely_exists) throw;
  }
}

}  // namespace

Engine process_engine() {
  if (!state.engine) replace_engine(Engine());
  return *state.engine;
}

void replace_engine(Engine engine) {
  engine.set_compile_runner(run_interruptibly);
  state.engine = std::move(engine);
  for (OpenContext* const open : state.contexts) open->of_old_engine = true;
}

Device current_gpu() {
  if (!state.gpu_count) state.gpu_count = static_cast<int>(gpus().size());
  for (int ordinal = 1; ordinal < *state.gpu_count; ++ordinal) {
    if (current_native_context(Device::cuda(ordinal)) != nullptr) return Device::cuda(ordinal);
  }
  return Device::cuda(0);
}

const Context& process_context(Device device) {
  void* const current = current_native_context(device);
  OpenContext* open = find_open(device, current);
  if (open == nullptr) {
    open = find_open(device, nullptr);
    if (open == nullptr) open = open_new(device, nullptr);
    if (current != nullptr && current != open->native) open = open_new(device, current);
  }
  open->used_since_wait = true;
  return open->context;
}

void synchronize_all() {
  const std::vector<OpenContext*> contexts = state.contexts;  // Other threads may add to them.
  for (const OpenContext* const open : contexts) {
    if (open->is_primary && open->context.device().is_cuda()) refuse_capture(open->context);
  }
  for (OpenContext* const open : contexts) wait_for(*open);
  release_finished();
}

void forget_gpus() {
  std::erase_if(state.contexts,
                [](const OpenContext* open) { return open->context.device().is_cuda(); });
  forget_in_flight();
}

}  // namespace kgen::python
