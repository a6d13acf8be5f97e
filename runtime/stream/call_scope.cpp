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

void CallScope::fail_to_allocate(std::size_t bytes) const {
  const MemoryUsage usage = backend().memory_usage();
  fail<OutOfMemory>(
      "cannot allocate {} bytes on {}: {} of {} are free, and this context has {} in use", bytes,
      backend().properties().name, usage.device_free, usage.device_total, state_.meter.in_use());
}

void* CallScope::allocate(std::size_t bytes) const {
  void* const memory = backend().allocate(queue_, bytes);
  if (memory == nullptr) fail_to_allocate(bytes);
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

ScratchMemory::ScratchMemory(const CallScope& scope, std::size_t bytes)
    : scope_(scope), bytes_(bytes) {
  if (bytes == 0) return;
  block_ = scope.backend().allocate_scratch(scope.queue(), bytes);
  if (block_.memory == nullptr) scope.fail_to_allocate(bytes);
  scope.state().meter.add(bytes);
}

ScratchMemory::~ScratchMemory() {
  if (bytes_ > 0) scope_.state().meter.remove(bytes_);
  if (block_.must_release) scope_.backend().release_scratch(scope_.queue(), block_.memory);
}

}  // namespace kgen::runtime
