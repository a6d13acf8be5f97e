// Events and batches.
#include <exception>

#include "runtime/c_api/boundary.hpp"

namespace kgen::c_api {

extern "C" {

KGEN_API kgen_error* kgen_event_record(const kgen_context* context, kgen_event** event) {
  return create(event, "event", [&] { return unwrap(context, "context").record_event(); });
}

KGEN_API kgen_error* kgen_context_wait_event(const kgen_context* context, const kgen_event* event) {
  return guarded([&] { unwrap(context, "context").wait(unwrap(event, "event")); });
}

KGEN_API kgen_error* kgen_event_done(const kgen_event* event, int32_t* done) {
  return guarded([&] { *required(done, "done") = unwrap(event, "event").done() ? 1 : 0; });
}

KGEN_API kgen_error* kgen_event_wait(const kgen_event* event) {
  return guarded([&] { unwrap(event, "event").wait(); });
}

KGEN_API kgen_error* kgen_event_since(const kgen_event* event, const kgen_event* earlier,
                                      double* seconds) {
  return guarded([&] {
    *required(seconds, "seconds") =
        unwrap(event, "event").since(unwrap(earlier, "earlier")).count();
  });
}

KGEN_API void* kgen_event_native(const kgen_event* event) {
  return event != nullptr ? event->value.native() : nullptr;
}

KGEN_API void kgen_event_free(kgen_event* event) {
  delete event;
}

KGEN_API kgen_error* kgen_batch_record(const kgen_context* context,
                                       kgen_error* (*calls)(void* data,
                                                            const kgen_context* recorder),
                                       void* data, kgen_batch** batch) {
  kgen_error* callers = nullptr;
  kgen_error* const own = create(batch, "batch", [&] {
    required(calls, "calls");
    return unwrap(context, "context").record([&](const Context& recording) {
      const kgen_context recorder{recording};
      callers = calls(data, &recorder);
      if (callers != nullptr) throw std::exception();  // Abandons the recording.
    });
  });
  if (callers == nullptr) return own;
  kgen_error_free(own);
  return callers;
}

KGEN_API kgen_error* kgen_run_batch(const kgen_context* context, const kgen_batch* batch) {
  return guarded([&] { unwrap(context, "context").run(unwrap(batch, "batch")); });
}

KGEN_API void kgen_batch_free(kgen_batch* batch) {
  delete batch;
}

}  // extern "C"
}  // namespace kgen::c_api
