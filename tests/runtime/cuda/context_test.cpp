#include <thread>

#include "tests/runtime/cuda/fixture.hpp"

namespace kgen::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

class Contexts : public FakeDriverTest {};

TEST_F(Contexts, ListTheGpus) {
  machine.restart(90, 75);
  const std::vector<DeviceProperties> found = gpus();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[1].name, "Fake GPU 1");
  EXPECT_EQ(found[1].architecture, 75);
  EXPECT_EQ(machine.calls("DevicePrimaryCtxRetain"), 0U);
  KGEN_EXPECT_THROW(Context(fake_engine(), Device::cuda(2)), Unavailable, "lists 2 GPUs");
}

TEST_F(Contexts, WorkOnAThreadThatNeverTouchedCuda) {
  const Context gpu(fake_engine(), Device::cuda(0));
  run_numbered(gpu, 1);
  void* const callers = machine.create_context(1);
  std::thread([&] {
    run_numbered(gpu, 1);
    run_numbered(gpu, 2);
    EXPECT_EQ(current_context(), nullptr);
    const Current current(callers);
    run_numbered(gpu, 1);
    run_numbered(gpu, 3);
    gpu.synchronize();
    EXPECT_EQ(current_context(), callers);
  }).join();
  EXPECT_EQ(machine.ran().size(), 5U);
}

TEST_F(Contexts, TellABindingWhichIsCurrent) {
  EXPECT_EQ(current_native_context(Device::cuda(1)), nullptr);
  void* const callers = machine.create_context(1);
  const Current current(callers);
  EXPECT_EQ(current_native_context(Device::cuda(1)), callers);
  EXPECT_EQ(current_native_context(Device::cuda(0)), nullptr);
  EXPECT_EQ(current_native_context(Device::host()), nullptr);
}

TEST_F(Contexts, WaitForTheDeviceOnlyOutsideACapture) {
  const Context gpu(fake_engine(), Device::cuda(0));
  run_numbered(gpu, 1);
  const Current current(gpu.native_context());
  CallerGraph graph(gpu.native_stream());
  EXPECT_TRUE(gpu.capturing());
  KGEN_EXPECT_THROW(gpu.synchronize_device(), InvalidArgument, "captured");
  graph.end();
  EXPECT_FALSE(gpu.capturing());
  gpu.synchronize_device();
  EXPECT_EQ(machine.calls("CtxSynchronize"), 1U);
  EXPECT_EQ(machine.calls("MemPoolTrimTo"), 0U);
}

TEST_F(Contexts, ShareACompileButNotAHandle) {
  const Engine engine = fake_engine();
  const std::vector<Context> contexts{
      {engine, Device::cuda(0)},
      {engine, Device::cuda(0), {.native_context = machine.create_context(0)}},
      {engine, Device::cuda(1)}};
  const Prepared prepared =
      contexts[0].prepare(numbered(1), {somewhere(contexts[0])}, {somewhere(contexts[0])});
  for (int round = 0; round < 3; ++round) {
    for (const Context& context : contexts) run_numbered(context, 1);
  }
  void* const address = const_cast<void*>(somewhere(contexts[0]).data());
  contexts[1].run(prepared, {address}, {address});
  EXPECT_THROW(contexts[2].run(prepared, {address}, {address}), InvalidArgument);
  EXPECT_EQ(engine.counters().compiled, 1U);
  EXPECT_EQ(machine.live("module"), 3U);
}

TEST_F(Contexts, GiveEachGpuCodeThatItCanLoad) {
  machine.restart(90, 75);
  for (const int compiles : {2, 0}) {
    const Engine engine = fake_engine({.cache_dir = folder});
    run_numbered({engine, Device::cuda(0)}, 1);
    run_numbered({engine, Device::cuda(1)}, 1);
    EXPECT_EQ(engine.counters().compiled, compiles);
  }
  using Record = fake::LaunchRecord;
  EXPECT_THAT(machine.ran(),
              ElementsAre(Field(&Record::dependent, true), Field(&Record::dependent, false),
                          Field(&Record::dependent, true), Field(&Record::dependent, false)));
}

TEST_F(Contexts, CanDoWithoutDependentLaunch) {
  run_numbered({fake_engine(), Device::cuda(0), {.dependent_launch = false}}, 1);
  EXPECT_THAT(machine.ran(), ElementsAre(Field(&fake::LaunchRecord::dependent, false)));
}

TEST_F(Contexts, PassOnALaunchError) {
  const Context gpu(fake_engine(), Device::cuda(0));
  for (int round = 0; round < 2; ++round) {
    machine.fail_next("LaunchKernelEx", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    KGEN_EXPECT_THROW(run_numbered(gpu, 1), DeviceError, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    run_numbered(gpu, 1);
  }
}

TEST_F(Contexts, NeverDestroyWhatTheyAdopted) {
  void* const callers = machine.create_context(1);
  const Current current(callers);
  const CallerStream stream;
  run_numbered({fake_engine(), Device::cuda(1), {callers, stream.get()}}, 1);
  EXPECT_EQ(machine.live("stream"), 1U);
  EXPECT_EQ(machine.calls("DevicePrimaryCtxRetain"), 0U);
  KGEN_EXPECT_THROW(Context(fake_engine(), Device::cuda(0), {callers}), InvalidArgument,
                    "on cuda:1");
}

TEST_F(Contexts, LeaveNothingBehindWhenOpeningFails) {
  for (const char* call :
       {"DevicePrimaryCtxRetain", "MemPoolCreate", "MemPoolSetAttribute", "StreamCreate"}) {
    machine.fail_next(call, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THROW(Context(fake_engine(), Device::cuda(0)), OutOfMemory) << call;
  }
}

TEST_F(Contexts, LiveAsLongAsAnyOfTheirHandles) {
  const std::vector<std::function<std::shared_ptr<void>(const Context&)>> makers{
      [](const Context& gpu) { return std::make_shared<Buffer>(gpu.allocate(16)); },
      [](const Context& gpu) { return std::make_shared<Buffer>(gpu.allocate_pinned(16)); },
      [](const Context& gpu) { return std::make_shared<Event>(gpu.record_event()); },
      [](const Context& gpu) { return std::make_shared<Module>(gpu.compile(".entry f() {}")); },
      [](const Context& gpu) {
        return std::make_shared<Prepared>(
            gpu.prepare(numbered(1), {somewhere(gpu)}, {somewhere(gpu)}));
      },
      [](const Context& gpu) {
        const Batch batch = gpu.record([](const Context& on) { run_numbered(on, 1); });
        gpu.run(batch);
        return std::make_shared<Batch>(batch);
      }};
  for (const auto& make : makers) {
    std::shared_ptr<void> handle = make({fake_engine(), Device::cuda(0)});
    EXPECT_EQ(machine.live("pool"), 1U);
    std::thread([&] { handle = nullptr; }).join();
    EXPECT_EQ(machine.live("pool"), 0U);
  }
}

TEST_F(Contexts, GoOnAfterAReset) {
  void* const callers = machine.create_context(0);
  for (void* const adopted : {static_cast<void*>(nullptr), callers}) {
    const Engine engine = fake_engine();
    const Context gpu(engine, Device::cuda(0), {.native_context = adopted});
    const Elementwise guarded("kgen_check(x > 0); y = x", {"x"}, {"y"});
    const Buffer memory = gpu.allocate(1024);
    const Buffer pinned = gpu.allocate_pinned(16);
    const View x = memory.view(Dtype::F32, {256});
    const Prepared prepared = gpu.prepare(guarded, {x}, {x});
    const Module module = gpu.compile(".entry f() {}");
    const Batch batch = gpu.record([&](const Context& on) { on.run(guarded, {x}, {x}); });
    const Event event = gpu.record_event();

    machine.reset(gpu.native_context());
    if (adopted != nullptr) machine.create_context(0, adopted);
    machine.restart();
    gpu.run(prepared, {memory.data()}, {memory.data()});
    gpu.run(guarded, {x}, {x});
    gpu.launch(module, "f", 1, {});
    gpu.synchronize();
    EXPECT_EQ(machine.ran().size(), 3U);
    EXPECT_EQ(engine.counters().compiled, 2U);
    KGEN_EXPECT_THROW(gpu.run(batch), DeviceError, "record it again");
    KGEN_EXPECT_THROW(gpu.wait(event), DeviceError, "reset");
    EXPECT_THAT(machine.violations(), ::testing::IsEmpty());
  }
}

TEST_F(Contexts, DoNotBringAResetContextBackJustToGo) {
  const Context gpu(fake_engine(), Device::cuda(0));
  run_numbered(gpu, 1);
  std::optional<Context> other = gpu.with_new_stream();
  machine.reset(gpu.native_context());
  other.reset();
  EXPECT_EQ(machine.calls("DevicePrimaryCtxRetain"), 1U);
}

TEST_F(Contexts, TakeBackMemoryThatIsFreedRightAfterAReset) {
  const Context gpu(fake_engine(), Device::cuda(0));
  Buffer memory = gpu.allocate(1024);
  machine.reset(gpu.native_context());
  memory.free();
  gpu.synchronize();
  EXPECT_EQ(gpu.memory_usage().in_use, 0U);
  EXPECT_EQ(machine.live("device memory"), 0U);
}

TEST_F(Contexts, SayWhenAResetTookTheirAdoptedStream) {
  const Context owner(fake_engine(), Device::cuda(0));
  const Context gpu(fake_engine(), Device::cuda(0), {.native_stream = owner.native_stream()});
  machine.reset(gpu.native_context());
  KGEN_EXPECT_THROW(run_numbered(gpu, 1), DeviceError, "adopted stream was lost");
}

class Toolchain : public FakeDriverTest {};

TEST_F(Toolchain, ACompilerNewerThanTheDriverWorksThroughItsCubin) {
  FakeCompiler newer;
  newer.version = 12080;
  run_numbered({fake_engine({}, newer), Device::cuda(0)}, 1);
  EXPECT_EQ(machine.ran().size(), 1U);

  newer.assembles = false;
  const Engine engine = fake_engine({}, newer);
  const Context gpu(engine, Device::cuda(0));
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT([&] { run_numbered(gpu, 1); },
                ::testing::ThrowsMessage<Unavailable>(
                    AllOf(HasSubstr("CUDA 12.2"), HasSubstr("NVRTC 12.8"), HasSubstr("sm_90"))));
  }
  EXPECT_EQ(engine.counters().compiled, 1U);
}

TEST_F(Toolchain, AGpuNewerThanTheCompilerRunsItsPtxFromEveryTier) {
  machine.restart(120);
  FakeCompiler older;
  older.newest = runtime::Target::sm(90);
  EngineOptions options;
  options.cache_dir = folder;
  for (const unsigned compiles : {1U, 0U}) {
    const Engine engine = fake_engine(options, older);
    run_numbered({engine, Device::cuda(0)}, 1);
    EXPECT_EQ(engine.counters().compiled, compiles);
  }
  EXPECT_EQ(machine.calls("ModuleLoadData"), 2U);
  EXPECT_EQ(machine.ran().size(), 2U);
}

TEST_F(Toolchain, ARefusedCubinFallsBackOnItsPtx) {
  machine.fail_next("ModuleLoadData", CUDA_ERROR_NO_BINARY_FOR_GPU);
  run_numbered({fake_engine(), Device::cuda(0)}, 1);
  EXPECT_EQ(machine.ran().size(), 1U);
}

TEST_F(Toolchain, RunningOutOfMemoryOnceIsNotRemembered) {
  const Engine engine = fake_engine();
  const Context gpu(engine, Device::cuda(0));
  machine.fail_next("ModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY, 2);
  EXPECT_THROW(run_numbered(gpu, 1), OutOfMemory);
  EXPECT_EQ(machine.calls("MemPoolTrimTo"), 1U);
  machine.fail_next("ModuleGetFunction", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_THROW(run_numbered(gpu, 1), OutOfMemory);
  run_numbered(gpu, 1);
  EXPECT_EQ(engine.counters().compiled, 1U);
}

}  // namespace
}  // namespace kgen::test
