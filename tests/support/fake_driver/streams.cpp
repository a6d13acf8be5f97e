#include <utility>

#include "tests/support/fake_driver/machine.hpp"

namespace kgen::fake {

Stream& Machine::stream_of(CUstream handle) {
  if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    return get<Stream>(handle);
  }
  Stream*& stream = default_streams_[current().id];
  if (stream == nullptr) {
    stream = streams_.emplace_back(&create<Stream>(""));
    stream->id = next_id_++;
  }
  return *stream;
}

Stream& Machine::uncaptured(CUstream handle) {
  Stream& stream = stream_of(handle);
  if (stream.capture != nullptr) violate("the stream is capturing");
  return stream;
}

void Machine::enqueue(Stream& stream, Work work) {
  if (stream.capture != nullptr) {
    stream.capture->body->work.push_back(std::move(work));
  } else {
    stream.work.push_back(std::move(work));
  }
}

void Machine::run_until(Stream& stream, std::uint64_t position) {
  while (stream.done < position) {
    stream.work.front()();
    stream.work.pop_front();
    ++stream.done;
  }
}

void Machine::StreamCreate(CUstream* stream, unsigned /*flags*/) {
  Stream* const made = streams_.emplace_back(&create<Stream>("stream"));
  made->id = next_id_++;
  *stream = reinterpret_cast<CUstream>(made);
}

void Machine::StreamDestroy(CUstream stream) {
  uncaptured(stream).destroyed = true;
}

void Machine::StreamGetId(CUstream stream, unsigned long long* id) {
  *id = stream_of(stream).id;
}

void Machine::StreamSynchronize(CUstream stream) {
  unsafe_call();
  Stream& waited = uncaptured(stream);
  run_until(waited, waited.end());
}

void Machine::StreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const Event& awaited = get<Event>(event, true);
  if (awaited.stream == nullptr || awaited.captured) return;
  enqueue(stream_of(stream), [this, other = awaited.stream, position = awaited.position] {
    run_until(*other, position);
  });
}

void Machine::StreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = stream_of(stream).capture != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                 : CU_STREAM_CAPTURE_STATUS_NONE;
}

void Machine::StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  Stream& captured = uncaptured(stream);
  captured.capture = &create<Graph>("graph");
  captured.capture_mode = mode;
}

void Machine::StreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = reinterpret_cast<CUgraph>(std::exchange(stream_of(stream).capture, nullptr));
  if (*graph == nullptr) violate("the stream is not capturing");
}

void Machine::StreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** /*nodes*/,
                                   std::size_t* /*count*/) {
  StreamIsCapturing(stream, status);
  Graph* const capture = stream_of(stream).capture;
  if (graph != nullptr) *graph = reinterpret_cast<CUgraph>(capture);
  if (id != nullptr) *id = reinterpret_cast<cuuint64_t>(capture);
}

void Machine::StreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* /*nodes*/,
                                              std::size_t /*count*/, unsigned /*flags*/) {
  if (stream_of(stream).capture == nullptr) violate("the stream is not capturing");
}

void Machine::EventCreate(CUevent* event, unsigned /*flags*/) {
  *event = reinterpret_cast<CUevent>(&create<Event>("event"));
}

void Machine::EventDestroy(CUevent event) {
  get<Event>(event, true).destroyed = true;
}

void Machine::EventRecord(CUevent event, CUstream stream) {
  auto& recorded = get<Event>(event);
  recorded.stream = &stream_of(stream);
  ++recorded.stream->events;
  recorded.position = recorded.stream->end();
  recorded.captured = recorded.stream->capture != nullptr;
}

std::size_t Machine::events_on(void* stream) {
  const std::lock_guard lock(mutex_);
  return stream_of(static_cast<CUstream>(stream)).events;
}

Event& Machine::waitable(CUevent handle) {
  unsafe_call();
  auto& event = get<Event>(handle, true);
  if (event.stream == nullptr || event.captured) violate("an event that is unrecorded or captured");
  return event;
}

void Machine::EventQuery(CUevent event) {
  const Event& asked = waitable(event);
  if (asked.stream->done < asked.position) throw CUresult{CUDA_ERROR_NOT_READY};
}

void Machine::EventSynchronize(CUevent event) {
  const Event& awaited = waitable(event);
  run_until(*awaited.stream, awaited.position);
}

void Machine::EventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  EventQuery(start);
  EventQuery(end);
  *milliseconds = static_cast<float>(get<Event>(end).position - get<Event>(start).position);
}

void Machine::LaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  enqueue(uncaptured(stream), [=] { call_out(function, data); });
}

}  // namespace kgen::fake
