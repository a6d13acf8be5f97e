// The API's use of the heap, seen by replacing operator new.
#include <new>
#include <utility>

#include "tests/runtime/c_api/fixture.hpp"

namespace {

thread_local std::size_t allocations = 0;
thread_local std::size_t allocation_limit = SIZE_MAX;

template <class Work>
std::size_t allocations_in(Work work) {
  work();
  const std::size_t before = allocations;
  for (int i = 0; i < 10; ++i) work();
  return allocations - before;
}

}  // namespace

// Not inlined, because GCC would then take `free` to be a mismatch for `new`.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocations++ < allocation_limit ? std::malloc(bytes > 0 ? bytes : 1) : nullptr;
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace kgen::test {

TEST_P(CDevice, RepeatedCallsAllocateNothing) {
  const std::vector inputs{f32(2), upload({1, 2, 3})};
  const kgen_operand y = upload({0, 0, 0});
  const auto prepared = prepare(inputs, y);
  bool failed = false;
  EXPECT_EQ(allocations_in([&] { failed |= run(scale, inputs, y) != nullptr; }), 0U);
  EXPECT_EQ(allocations_in([&] { failed |= kgen_copy(context.get(), &y, &inputs[1]) != nullptr; }),
            0U);
  EXPECT_EQ(allocations_in([&] {
              failed |= kgen_run_prepared(context.get(), prepared.get(), inputs.data(), 2, &y, 1) !=
                        nullptr;
            }),
            0U);
  EXPECT_FALSE(failed);
  EXPECT_GT(allocations_in([] { make_operation("y = x", {"x"}); }), 0U) << "nothing is counted";
}

TEST_F(CHost, ACallWithManyOperandsAllocatesNothingEither) {
  const auto sum = make_operation("y = a + b + c + d + e + f + g + h + i",
                                  {"a", "b", "c", "d", "e", "f", "g", "h", "i"});
  const std::vector inputs(9, upload({1, 2, 3}));
  const kgen_operand y = upload({0, 0, 0});
  EXPECT_EQ(allocations_in([&] { kgen_error_free(run(sum, inputs, y)); }), 0U);
  EXPECT_THAT(download(y), ::testing::ElementsAre(9, 18, 27));
}

TEST(CHeap, ReportsEachFailedAllocation) {
  for (const char* name : {"add", "no such built-in"}) {
    for (std::size_t allowed = 0;; ++allowed) {
      kgen_operation* operation = nullptr;
      allocation_limit = allocations + allowed;
      kgen_error* const error = kgen_operation_builtin(name, nullptr, &operation);
      const bool ran_out = allocations > std::exchange(allocation_limit, SIZE_MAX);
      kgen_operation_free(operation);
      if (!ran_out) {
        EXPECT_GT(allowed, 0U);
        kgen_error_free(error);
        break;
      }
      ASSERT_TRUE(gives(error, KGEN_OUT_OF_MEMORY, "out of memory")) << allowed;
      ASSERT_EQ(operation, nullptr);
    }
  }
}

}  // namespace kgen::test
