#include "python/in_flight.hpp"

#include <chrono>
#include <deque>
#include <map>
#include <thread>

namespace kgen::python {
namespace {

/// A callback on the stream would be prompter, but would stall the stream after each call.
constexpr std::chrono::milliseconds kPollInterval{1};

struct Held {
  Event done;
  std::vector<nb::object> objects;
};

struct InFlight {
  std::map<void*, std::deque<Held>> by_stream;
  bool is_polled = false;
};

InFlight* in_flight = new InFlight;

bool has_ended(const Event& event) {
  try {
    return event.done();
  } catch (const Error&) {
    return true;  // The context has failed or gone, which the next call on it will report.
  }
}

/// JAX cannot donate a buffer that is held, so the release must not wait for another call.
void poll_until_empty() {
  const InsideKgen inside;
  while (!in_flight->by_stream.empty()) {
    without_gil([] { std::this_thread::sleep_for(kPollInterval); });
    release_finished();
  }
  in_flight->is_polled = false;
}

}  // namespace

void hold_until(const Event& done, void* stream, std::vector<nb::object> objects) {
  release_finished();
  in_flight->by_stream[stream].push_back({done, std::move(objects)});
  if (in_flight->is_polled) return;
  try {
    in_flight->is_polled = true;
    nb::module_::import_("_thread").attr("start_new_thread")(nb::cpp_function(&poll_until_empty),
                                                             nb::tuple());
  } catch (const nb::python_error& error) {
    in_flight->is_polled = false;  // As at exit. The work is queued, and a later call releases.
    if (!error.matches(PyExc_Exception)) throw;
  }
}

void release_finished() {
  std::vector<Held> finished;  // Destroyed last, since that may run Python code.
  for (auto& [stream, held] : in_flight->by_stream) {
    for (; !held.empty() && has_ended(held.front().done); held.pop_front()) {
      finished.push_back(std::move(held.front()));
    }
  }
  std::erase_if(in_flight->by_stream, [](const auto& entry) { return entry.second.empty(); });
}

void forget_in_flight() {
  in_flight = new InFlight;
}

}  // namespace kgen::python
