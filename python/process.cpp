#include "python/process.hpp"

#include <deque>
#include <optional>

namespace kgen::python {
namespace {

struct KeptObjects {
  Event done;
  std::vector<nanobind::object> objects;
};

struct ProcessState {
  std::optional<Engine> engine;
  std::deque<Context> contexts;
  std::deque<KeptObjects> kept;
};

ProcessState& state = *new ProcessState;

void release_finished() {
  while (!state.kept.empty() && state.kept.front().done.done()) {
    // Their destructors may run Python code, so the queue must be whole by then.
    const KeptObjects finished = std::move(state.kept.front());
    state.kept.pop_front();
  }
}

}  // namespace

const Engine& process_engine() {
  return state.engine ? *state.engine : state.engine.emplace();
}

const Context& process_context(Device device) {
  for (const Context& context : state.contexts) {
    if (context.device() == device) return context;
  }
  return state.contexts.emplace_back(process_engine(), device,
                                     ContextOptions{.native_stream = nullptr});
}

void keep_until(const Event& done, std::vector<nanobind::object> objects) {
  release_finished();
  state.kept.push_back({done, std::move(objects)});
}

void synchronize_all() {
  // The work is on the frameworks' streams, so wait for the whole of each device.
  for (const Context& context : std::deque(state.contexts)) {
    without_gil([&] { context.synchronize_device(); });
  }
  release_finished();
}

}  // namespace kgen::python
