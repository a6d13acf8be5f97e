// GPUs, drivers and installations that differ from the usual ones.
#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

class OtherMachines : public FakeDriverTest {};

TEST_F(OtherMachines, AGpuWithoutPoolsUsesPlainAllocations) {
  machine.set_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0);
  const Context gpu(fake_engine(), Device::cuda(0), {.checked = true});
  Buffer memory = gpu.allocate(1024);
  EXPECT_EQ(gpu.memory_usage().reserved, 1024U);
  gpu.copy(memory.view(Dtype::F32, {64}, {1}, 1), memory.view(Dtype::F32, {64}));
  run_numbered({fake_engine(), Device::cuda(0)}, 1);
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 3U);

  machine.fail_next("MemAlloc", CUDA_ERROR_OUT_OF_MEMORY, 2);
  EXPECT_THROW(gpu.allocate(16), OutOfMemory);
  {
    const Current current(gpu);
    CallerGraph graph(gpu.native_stream());
    memory.free();
    graph.end();
  }
  gpu.purge();
  EXPECT_EQ(gpu.memory_usage().reserved, 0U);
  EXPECT_EQ(machine.live("device memory"), 0U);
}

TEST_F(OtherMachines, PlainAllocationsAreNotFreedAgainAfterAReset) {
  machine.set_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0);
  const Context gpu(fake_engine(), Device::cuda(0));
  Buffer before_next_call = gpu.allocate(16);
  Buffer after_next_call = gpu.allocate(16);
  machine.reset(gpu.native_context());
  before_next_call.free();
  gpu.synchronize();
  after_next_call.free();
  gpu.purge();
  EXPECT_EQ(machine.calls("MemFree"), 0U);
  EXPECT_EQ(gpu.memory_usage().reserved, 0U);
}

TEST_F(OtherMachines, HostMemoryIsNotRegisteredWhereItsAddressWouldNotWork) {
  machine.set_attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 0);
  const Context gpu(fake_engine(), Device::cuda(0));
  std::vector<float> values(16);
  KGEN_EXPECT_THROW(gpu.register_host(values.data(), 64), Unavailable, "use allocate_pinned");
  EXPECT_FALSE(gpu.allocate_pinned(64).empty());
}

TEST_F(OtherMachines, DependentLaunchCanBeSwitchedOffFromOutside) {
  const auto run = [](const char* value) {
    const ScopedVariable setting("KGEN_DEPENDENT_LAUNCH", value);
    run_numbered({engine_with({.cache_dir = "off"}), Device::cuda(0)}, 1);
  };
  for (const char* value : {"0", "OFF", "1"}) run(value);
  const auto dependent = [](bool is) { return Field(&fake::LaunchRecord::dependent, is); };
  EXPECT_THAT(machine.ran(), ElementsAre(dependent(false), dependent(false), dependent(true)));
  KGEN_EXPECT_THROW(run("never"), InvalidArgument, "KGEN_DEPENDENT_LAUNCH");
}

TEST_F(OtherMachines, AnNvrtcThatCannotServeIsPassedOver) {
  // Both are the fake, which calls itself 12.8, so only the path tells which was taken.
  const Scratch toolkit;
  const std::string newer = toolkit / "lib/libnvrtc.so.13";
  const std::string older = toolkit / "lib/libnvrtc.so.12";
  std::filesystem::create_directory(toolkit / "lib");
  for (const std::string& path : {newer, older}) {
    std::filesystem::create_symlink(build_folder() / "lib/libkgen_fake_nvrtc.so", path);
  }
  const ScopedVariable home("CUDA_HOME", toolkit.path().c_str());
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto in_a_new_process = [&] {
    const auto taken = [](int arch, const std::string& path = "") {
      return runtime::describe_nvrtc(path, runtime::Target::sm(arch)).path;
    };
    EXPECT_EQ(taken(90), newer);
    EXPECT_EQ(taken(70), older);
    EXPECT_EQ(machine.calls(), 0U);
    gpus();  // The fake driver is for CUDA 12.2.
    EXPECT_EQ(taken(90), older);
    EXPECT_EQ(taken(90, newer), newer);
    std::filesystem::remove_all(toolkit.path());
    std::exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(in_a_new_process(), ::testing::ExitedWithCode(0), "");

  // One that does not load. The loader has not seen its path in this process.
  std::filesystem::remove(newer);
  write_file(newer, "not a library");
  EXPECT_EQ(runtime::describe_nvrtc("").path, older);
}

TEST_F(OtherMachines, ATegraCubinServesOnlyItsOwnGpu) {
  struct Case {
    int built_for, run_on;
    unsigned compiles;
  };
  for (const Case& one : {Case{87, 89, 1}, Case{101, 103, 1}, Case{86, 89, 0}, Case{87, 87, 0}}) {
    machine.restart(one.built_for, one.run_on);
    run_numbered({fake_engine({.cache_dir = folder}), Device::cuda(0)}, 1);
    const Engine engine = fake_engine({.cache_dir = folder});
    run_numbered({engine, Device::cuda(1)}, 1);
    EXPECT_EQ(engine.counters().compiled, one.compiles) << one.built_for << " on " << one.run_on;
    EXPECT_THAT(machine.violations(), ::testing::IsEmpty());
    std::filesystem::remove_all(folder);
  }
}

}  // namespace
}  // namespace kgen::test
