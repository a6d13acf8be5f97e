#include "codegen/kernels/family.hpp"
#include "codegen/manifest/notation.hpp"
#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/planning.hpp"

namespace kgen::test {
namespace {

constexpr std::string_view kOwnPtx = R"(
.entry scale(.param .u64 x, .param .f32 a, .param .u32 n) {}
.entry _ZN2ns4copyIfEEvPT_(.param .u64 x) {}
.entry _Z3sumPf(.param .u64 x) {}
.entry _Z3sumPd(.param .u64 x) {}
)";

class OwnKernels : public FakeDriverTest {};

TEST_F(OwnKernels, GoByTheirCppNames) {
  const Module module = Context(fake_engine(), Device::cuda(0)).compile(kOwnPtx);
  EXPECT_THAT(module.functions(),
              ::testing::ElementsAre("scale", "ns::copy<float>", "sum(float*)", "sum(double*)"));
  EXPECT_TRUE(module.has("_Z3sumPf"));
  EXPECT_FALSE(module.has("sum"));
}

TEST_F(OwnKernels, GetAGridFromAnElementCount) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const Module module = gpu.compile(kOwnPtx);
  gpu.launch(module, "scale", 0, {nullptr, 1.0F, 0});
  gpu.launch(module, "scale", 513, {nullptr, 1.0F, 513});
  gpu.launch(module, "scale", Grid{{1}, {32}, 90 << 10}, {nullptr, 1.0F, 1});
  gpu.synchronize();
  const std::vector<fake::LaunchRecord> ran = machine.ran();
  ASSERT_EQ(ran.size(), 2U);
  EXPECT_EQ(ran[0].blocks, 3U);
  EXPECT_EQ(ran[0].threads, 256U);
  EXPECT_FALSE(ran[0].dependent);
}

TEST_F(OwnKernels, HaveTheirArgumentsAndGridsChecked) {
  const Context gpu(fake_engine(), Device::cuda(0));
  const Module module = gpu.compile(kOwnPtx);
  const auto refused = [&](const Grid& grid, List<Argument> arguments, const char* text) {
    KGEN_EXPECT_THROW(gpu.launch(module, "scale", grid, arguments), InvalidArgument, text);
  };
  refused({}, {nullptr, 1.0F}, "takes 3 arguments, not 2");
  refused({}, {nullptr, 1.0, 1}, "argument 1 must be a 32-bit float, not a scalar of dtype f64");
  refused({}, {nullptr, 1, 1}, "argument 1 must be a 32-bit float");
  refused({}, {1.0, 1.0F, 1}, "or a pointer");
  refused({}, {nullptr, 1.0F, nullptr}, "must be a 32-bit integer, not a pointer");
  refused({{1, 65536}}, {nullptr, 1.0F, 1}, "65535");
  refused({{1}, {32, 32}}, {nullptr, 1.0F, 1}, "1 to 512");
  refused({{1}, {1}, 1 << 20}, {nullptr, 1.0F, 1}, "shared memory");
  KGEN_EXPECT_THROW(gpu.launch(module, "scael", 1, {}), InvalidArgument, "it has scale, ");
  EXPECT_THROW(gpu.launch(module, "scale", -1, {nullptr, 1.0F, 1}), InvalidArgument);
  EXPECT_EQ(machine.calls("LaunchKernel"), 0U);
}

class Deployment : public FakeDriverTest {};

TEST_F(Deployment, ARecordPreloadsEveryKindOfKernel) {
  std::filesystem::create_directories(folder);
  const std::string record = folder + "/calls.jsonl";
  const auto work = [](const Context& gpu) {
    run_numbered(gpu, 1);
    gpu.run_many(numbered(2), {{{somewhere(gpu)}, {somewhere(gpu)}}});
    gpu.launch(gpu.compile(kOwnPtx), "sum(float*)", 1, {nullptr});
  };
  work({fake_engine({.cache_dir = folder, .record = record}), Device::cuda(0)});

  const Engine engine = fake_engine({.cache_dir = folder, .compile = CompilePolicy::Deny});
  const Context gpu(engine, Device::cuda(0));
  machine.restart();
  gpu.preload(record);
  EXPECT_EQ(machine.calls("ModuleLoadData"), 3U);
  EXPECT_EQ(machine.calls("LaunchKernel") + machine.calls("LaunchKernelEx"), 0U);
  work(gpu);
  EXPECT_EQ(machine.calls("ModuleLoadData"), 3U);
  EXPECT_EQ(engine.counters().fallbacks, 0U);
}

TEST_F(Deployment, OneGeneralKernelStandsInForAllThatAreDenied) {
  const Elementwise operation = numbered(1);
  const codegen::CallSpec call =
      codegen::parse_call({"y = x + 1", false, {"x=f32[8]"}, {"y=f32[8]"}, {}});
  runtime::EngineCore::of(fake_engine({.cache_dir = folder}))
      ->build({program_of(call, Planner::General), [] { return "{}"; }}, runtime::Target::sm(90));

  const Engine engine = fake_engine({.cache_dir = folder, .compile = CompilePolicy::Deny});
  const Context gpu(engine, Device::cuda(0));
  const Buffer memory = gpu.allocate(4096);
  const View dense = memory.view(Dtype::F32, {64});
  const View sparse = memory.view(Dtype::F32, {64}, {3}, 512);
  for (const View& y : {dense, dense, sparse}) gpu.run(operation, {y}, {y});
  gpu.run_many(operation, {{{dense}, {dense}}, {{sparse}, {sparse}}});
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 5U);
  EXPECT_EQ(engine.counters().fallbacks, 5U);
  EXPECT_EQ(machine.calls("ModuleLoadData"), 1U);
}

}  // namespace
}  // namespace kgen::test
