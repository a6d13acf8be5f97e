// Living beside the host program's own use of a real GPU. tests/runtime/cuda has the rest.
#include <dlfcn.h>

#include <thread>

#include "tests/runtime/api/common.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/child.hpp"

namespace kgen::test {
namespace {

Elementwise plus_constant(int constant) {
  return {"y = x + " + std::to_string(constant), {"x"}, {"y"}};
}

template <class Function>
Function libcuda(const char* symbol) {
  return reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol));
}

class Guest : public GpuTest {};

TEST_F(Guest, RunsOnTheCallersStreams) {
  const Current current(context());
  const CallerStream stream;
  const Buffer x = upload(counting(64));
  for (void* const native : {stream.get(), CU_STREAM_PER_THREAD, CUstream{}}) {
    const Context adopted(shared_engine(), device(), {.native_stream = native});
    EXPECT_EQ(adopted.native_stream(), native);
    adopted.run(plus(), {ints(x), 1}, {ints(x)});
    context().on(native).run(plus(), {ints(x), 1}, {ints(x)});
    must(cu().StreamSynchronize(static_cast<CUstream>(native)));
  }
  EXPECT_EQ(download<std::int32_t>(x), counting(64, 6));
}

TEST_F(Guest, AdoptsAContextAndLeavesTheCurrentOneAlone) {
  CUcontext own = nullptr;
  must(libcuda<PFN_cuCtxCreate_v3020>("cuCtxCreate_v2")(&own, 0, 0));
  {
    const Context adopted(shared_engine(), device(), {.native_context = own});
    const Buffer x = upload(counting(64));
    const Buffer y = adopted.allocate(x.size());
    context().run(plus(), {ints(x), 1}, {ints(x)});
    adopted.copy_from_peer(y.data(), context(), x.data(), x.size());
    std::thread([&] {
      adopted.run(plus(), {ints(y), 1}, {ints(y)});
      EXPECT_EQ(current_context(), nullptr);
    }).join();
    EXPECT_EQ(download<std::int32_t>(y), counting(64, 2));
    EXPECT_EQ(current_context(), own);
  }
  must(libcuda<PFN_cuCtxDestroy_v4000>("cuCtxDestroy_v2")(own));
}

TEST_F(Guest, ColdCallsAreCapturedAndOutliveEviction) {
  const Context small(Engine({.cache_dir = "off", .lru_entries = 1}), device());
  const Context other = small.with_new_stream();
  const Current current(small);
  const Buffer x = upload(counting(64));
  const Buffer scratch = upload(counting(64));
  Buffer freed_meanwhile = small.allocate(64);
  const Batch batch =
      small.record([&](const Context& on) { on.run(plus_constant(1000), {ints(x)}, {ints(x)}); });

  CallerGraph graph(small.native_stream());
  small.run(plus_constant(1), {ints(x)}, {ints(x)});
  small.run({"kgen_check(x >= 0); y = x + 10", {"x"}, {"y"}}, {ints(x)}, {ints(x)});
  small.run(batch);
  freed_meanwhile.free();
  EXPECT_THROW(small.synchronize(), InvalidArgument);
  std::thread([&] {
    const Buffer own = other.allocate(256);
    other.run(plus_constant(2), {ints(scratch)}, {ints(own)});
    other.synchronize();
  }).join();
  graph.end();

  for (int i = 0; i < 12; ++i) small.run(plus_constant(20 + i), {ints(scratch)}, {ints(scratch)});
  small.purge();
  for (int i = 0; i < 100; ++i) graph.replay();
  small.synchronize();
  EXPECT_EQ(download<std::int32_t>(x), counting(64, 101100));
}

TEST_F(Guest, UnloadingLeavesAnUnknownCaptureValid) {
  const Context small(Engine({.cache_dir = "off", .lru_entries = 1}), device());
  const Current current(small);
  const Buffer x = upload(counting(64));
  const Buffer y = upload(counting(64));
  const CallerStream stream;
  CallerGraph graph(stream.get());
  small.on(stream.get()).run(plus_constant(1), {ints(y)}, {ints(y)});
  for (int i = 2; i < 5; ++i) small.run(plus_constant(i), {ints(x)}, {ints(x)});
  small.synchronize();
  small.allocate_pinned(64).free();
  graph.end();
  graph.replay();
  must(cu().StreamSynchronize(stream.get()));
  EXPECT_EQ(download<std::int32_t>(y), counting(64, 1));
}

TEST_F(Guest, AnotherStreamMayJoinACapture) {
  const Buffer x = upload(counting(64));
  const Context side = context().with_new_stream();
  const Current current(context());
  CallerGraph graph(context().native_stream());
  side.wait(context().record_event());
  side.run(plus(), {ints(x), 1}, {ints(x)});
  context().wait(side.record_event());
  graph.end();
  for (int i = 0; i < 3; ++i) graph.replay();
  EXPECT_EQ(download<std::int32_t>(x), counting(64, 3));
}

TEST_F(Guest, AForkedChildIsToldSo) {
  const Buffer x = upload(counting(64));
  Child child([&] {
    KGEN_EXPECT_THROW(context().run(plus(), {ints(x), 1}, {ints(x)}), Unavailable, "forked");
    return HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Guest, GoesOnAfterAReset) {
  const Buffer x = upload(counting(64));
  const Prepared prepared = context().prepare(plus(), {ints(x), 0}, {ints(x)});
  context().run(plus(), {ints(x), 1}, {ints(x)});
  const Event event = context().record_event();
  context().synchronize();
  const std::uint64_t compiled = shared_engine().counters().compiled;

  must(libcuda<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset_v2")(0));
  const Buffer y = upload(counting(64));
  context().run(plus(), {ints(y), 1}, {ints(y)});
  context().run(prepared, {y.data(), 1}, {y.data()});
  EXPECT_EQ(download<std::int32_t>(y), counting(64, 2));
  EXPECT_EQ(shared_engine().counters().compiled, compiled);
  KGEN_EXPECT_THROW(event.done(), DeviceError, "reset");
}

}  // namespace
}  // namespace kgen::test
