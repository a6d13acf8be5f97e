#include "runtime/stream/call_scope.hpp"

#include "support/fail.hpp"

namespace kgen::runtime {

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
