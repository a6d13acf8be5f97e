#include <cstdlib>
#include <new>

#include "runtime/stream/call_scope.hpp"
#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/sanitizers.hpp"

// The sanitizers bring their own operator new.
#ifndef KGEN_SANITIZED

namespace {
thread_local std::size_t heap_allocations = 0;
}

void* operator new(std::size_t size) {
  if (!kgen::fake::Machine::inside_driver()) ++heap_allocations;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace kgen::test {
namespace {

class WarmCalls : public FakeDriverTest {};

TEST_F(WarmCalls, AllocateLoadAndFetchNothing) {
  const Engine engine = fake_engine({.cache_dir = folder});
  const Context gpu(engine, Device::cuda(0));
  const Context lender = gpu.with_new_stream();
  void* const lent = lender.native_stream();
  const Elementwise add = Elementwise::builtin("add");
  const View y = somewhere(gpu);
  void* const address = const_cast<void*>(y.data());
  const Prepared prepared = gpu.prepare(add, {y, y}, {y});
  ASSERT_GT(heap_allocations, 0U);
  Counters expected = engine.counters();

  const std::size_t before = heap_allocations;
  for (int i = 0; i < 100'000; ++i) gpu.run(add, {y, y}, {y});
  for (std::int64_t i = 1; i <= 1000; ++i) {
    const View sized = somewhere(gpu, 256 * i);
    gpu.run(add, {sized, sized}, {sized});
    gpu.run(prepared, {address, address}, {address});
    gpu.on(lent).run(add, {y, y}, {y});
  }
  EXPECT_EQ(heap_allocations, before);
  EXPECT_EQ(machine.calls("ModuleLoadData"), 1U);
  EXPECT_EQ(machine.calls("LaunchKernelEx"), 103'000U);
  expected.memory_hits += 102'000;
  EXPECT_EQ(engine.counters().memory_hits, expected.memory_hits);
  EXPECT_EQ(engine.counters().disk_hits, expected.disk_hits);
}

TEST_F(WarmCalls, ReductionsNeedNoHeapEvenWhenSplit) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const Elementwise total = Elementwise::builtin("sum").over({0});
  const View y = somewhere(gpu, 1);
  const auto* const elsewhere = static_cast<const char*>(y.data()) + 256;
  for (const std::int64_t length : {4096, 1 << 26}) {
    const View x = somewhere(gpu, length).at(elsewhere);
    gpu.run(total, {x}, {y});
    const std::size_t before = heap_allocations;
    const std::size_t launches = machine.calls("LaunchKernelEx");
    for (int i = 0; i < 100; ++i) gpu.run(total, {x}, {y});
    EXPECT_EQ(heap_allocations, before);
    EXPECT_GE(machine.calls("LaunchKernelEx"), launches + 100);
    EXPECT_EQ(gpu.memory_usage().peak > 0, length > 4096);
  }
}

TEST_F(WarmCalls, ScratchMemoryNeedsNoHeap) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const runtime::CallScope scope(gpu);
  const std::size_t before = heap_allocations;
  EXPECT_NE(runtime::ScratchMemory(scope, 1024).data(), nullptr);
  EXPECT_EQ(heap_allocations, before);
}

}  // namespace
}  // namespace kgen::test

#endif
