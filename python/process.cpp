#include "python/process.hpp"

#include <deque>
#include <optional>

namespace kgen::python {
namespace {

namespace nb = nanobind;

struct KeptObjects {
  Event done;
  std::vector<nb::object> objects;
};

struct ProcessState {
  static ProcessState& get() {
    static ProcessState& state = *new ProcessState;
    return state;
  }

  std::optional<Engine> engine;
  std::deque<Context> contexts;
  std::deque<KeptObjects> kept;
};

void release_finished() {
  std::deque<KeptObjects>& kept = ProcessState::get().kept;
  while (!kept.empty() && kept.front().done.done()) {
    // Their destructors may run Python code, so the queue must be whole by then.
    const KeptObjects finished = std::move(kept.front());
    kept.pop_front();
  }
}

}  // namespace

const Engine& process_engine() {
  std::optional<Engine>& engine = ProcessState::get().engine;
  return engine ? *engine : engine.emplace();
}

const Context& process_context(Device device) {
  std::deque<Context>& contexts = ProcessState::get().contexts;
  for (const Context& context : contexts) {
    if (context.device() == device) return context;
  }
  ContextOptions options;
  if (device.is_cuda()) options.native_stream = nullptr;
  return contexts.emplace_back(process_engine(), device, options);
}

void keep_until(const Event& done, std::vector<nb::object> objects) {
  release_finished();
  ProcessState::get().kept.push_back({done, std::move(objects)});
}

void synchronize_all() {
  const std::deque<Context> contexts = ProcessState::get().contexts;
  {
    const nb::gil_scoped_release released;
    // The work is on the frameworks' streams, so wait for the whole of each device.
    for (const Context& context : contexts) context.purge();
    for (const Context& context : contexts) context.synchronize();
  }
  release_finished();
}

}  // namespace kgen::python
