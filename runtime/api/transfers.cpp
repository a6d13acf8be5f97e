// Copying and setting bytes.
#include "codegen/types/overlap.hpp"
#include "kgen/context.hpp"
#include "runtime/stream/reachability.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

using runtime::CallScope;

void check_transfer(const CallScope& scope, const void* target, const void* source,
                    std::size_t bytes) {
  runtime::check_range(scope, "copy_bytes", target, bytes);
  runtime::check_range(scope, "copy_bytes", source, bytes);
  const auto to = reinterpret_cast<std::uintptr_t>(target);
  const auto from = reinterpret_cast<std::uintptr_t>(source);
  if (codegen::Interval{to, to + bytes}.meets({from, from + bytes})) {
    fail("copy_bytes: the {} bytes at {} and at {} overlap; use copy, which allows that", bytes,
         target, source);
  }
}

void set_values(const CallScope& scope, void* target, std::uint32_t value, std::size_t width,
                std::size_t count) {
  if (count == 0) return;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, width, &bytes)) fail("memset: {} values are too many", count);
  runtime::check_range(scope, "memset", target, bytes);
  if (reinterpret_cast<std::uintptr_t>(target) % width != 0) {
    fail("memset: {} is not aligned to {} bytes", target, width);
  }
  scope.backend().set(scope.queue(), target, value, width, count);
}

}  // namespace

void Context::copy_bytes_async(void* target, const void* source, std::size_t bytes) const {
  if (bytes == 0) return;
  const CallScope scope(*stream_, borrowed_);
  check_transfer(scope, target, source, bytes);
  scope.backend().copy(scope.queue(), target, source, bytes);
}

void Context::copy_bytes(void* target, const void* source, std::size_t bytes) const {
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("a copy that waits");
  copy_bytes_async(target, source, bytes);
  scope.backend().synchronize(scope.queue());
}

void Context::copy_from_peer_async(void* target, const Context& peer, const void* source,
                                   std::size_t bytes) const {
  if (bytes == 0) return;
  // The host device cannot reach a GPU's memory, but the GPU can reach the host's.
  if (!device().is_cuda() && peer.device().is_cuda()) return peer.copy_bytes(target, source, bytes);

  CallScope(*peer.stream_, peer.borrowed_).refuse_capture("copy_from_peer");
  void* const other = peer.native_context();
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("copy_from_peer");
  check_transfer(scope, target, source, bytes);

  wait(peer.record_event());
  runtime::Backend& backend = scope.backend();
  if (other == nullptr || other == backend.native_context()) {
    backend.copy(scope.queue(), target, source, bytes);
  } else {
    backend.copy_from_peer(scope.queue(), target, other, source, bytes);
  }
  peer.wait(record_event());
}

void Context::copy_from_peer(void* target, const Context& peer, const void* source,
                             std::size_t bytes) const {
  copy_from_peer_async(target, peer, source, bytes);
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("copy_from_peer");
  scope.backend().synchronize(scope.queue());
}

void Context::memset8(void* target, std::uint8_t value, std::size_t count) const {
  set_values(CallScope(*stream_, borrowed_), target, value, sizeof value, count);
}

void Context::memset16(void* target, std::uint16_t value, std::size_t count) const {
  set_values(CallScope(*stream_, borrowed_), target, value, sizeof value, count);
}

void Context::memset32(void* target, std::uint32_t value, std::size_t count) const {
  set_values(CallScope(*stream_, borrowed_), target, value, sizeof value, count);
}

}  // namespace kgen
