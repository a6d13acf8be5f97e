// Warm without a GPU, then serve with compiling denied and NVRTC out of reach.
#include "codegen/types/dtype.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/support/devices.hpp"

namespace kgen::runtime {
namespace {

class Deployment : public test::ContextTest {
 protected:
  Deployment() {
    options_.ignore_environment = true;
    options_.cache_dir = "off";
    options_.nvrtc = scratch_ / "missing";
    options_.compile = CompilePolicy::Deny;
  }

  static std::vector<std::string> lines_of(const std::string& path) {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    EXPECT_THAT(lines, Not(IsEmpty())) << "run this from the repository's root";
    return lines;
  }

  static std::vector<std::string> model(const std::string& name) {
    return lines_of("bench/workloads/models/" + name + ".jsonl");
  }

  void build_bundle(const std::vector<std::string>& lines, std::size_t count, Target target) {
    std::string manifest;
    for (std::size_t i = 0; i < count; ++i) manifest += lines.at(i) + "\n";
    test::write_file(scratch_ / "calls.jsonl", manifest);
    const test::ScopedVariable cache("KGEN_CACHE_DIR",
                                     (test::build_folder() / "test-cache").c_str());
    const char* chosen = std::getenv("KGEN_BINARY");
    const std::string kgen = chosen != nullptr ? chosen : test::build_folder() / "bin/kgen";
    const test::ScopedVariable no_gpu("CUDA_VISIBLE_DEVICES", "");
    ASSERT_EQ(test::Child::running({kgen, "warm", scratch_ / "calls.jsonl", "--arch", target.name(),
                                    "--bundle", scratch_ / "model.kgb"})
                  .wait(),
              0)
        << "127 means that " << kgen << " is missing; KGEN_BINARY can name another";
    options_.bundles = {scratch_ / "model.kgb"};
  }

  /// Runs each call as deployed and on an ordinary engine, and compares every byte of the outputs.
  Counters serve(const std::vector<std::string>& lines) {
    const Engine engine(options_);
    const Context deployed =
        device().is_cuda() ? Context(engine, device(), {.native_stream = context().native_stream()})
                           : Context(engine, device());
    for (const std::string& line : lines) {
      EXPECT_NO_THROW(compare(*codegen::parse_manifest_line(line).call(), deployed)) << line;
      if (HasFailure()) break;
    }
    const Counters counters = engine.counters();
    EXPECT_EQ(counters.compiled, 0);
    RecordProperty("fallbacks", std::to_string(counters.fallbacks));
    return counters;
  }

  test::Scratch scratch_;
  EngineOptions options_;

 private:
  Buffer seeded_storage(const codegen::OperandSpec& operand, std::uint64_t seed) {
    Buffer storage = context().allocate(operand.storage_bytes());
    const auto size = static_cast<std::int64_t>(storage.size() / size_of(operand.dtype));
    const bool is_float = codegen::info(operand.dtype).kind == codegen::DtypeKind::Float;
    context().run(seed_, {seed, is_float ? 0.03125F : 1.0F}, {storage.view(operand.dtype, {size})});
    return storage;
  }

  void compare(const codegen::CallSpec& call, const Context& deployed) {
    std::vector<Buffer> inputs;
    std::vector<void*> storage;
    for (const codegen::OperandSpec& input : call.inputs) {
      inputs.push_back(input.scalar ? Buffer() : seeded_storage(input, inputs.size() + 1));
      storage.push_back(inputs.back().data());
    }
    ASSERT_THAT(call.outputs, SizeIs(1));
    const auto output_of = [&](const Context& runner) {
      Buffer output = seeded_storage(call.outputs[0], 0);
      storage.resize(inputs.size());
      storage.push_back(output.data());
      const codegen::OwnedOperands bound = call.bind(storage, device());
      runner.run(call.operation, bound.inputs, bound.outputs);
      return output;
    };
    const Buffer expected = output_of(context());
    const Buffer actual = output_of(deployed);
    const auto bytes = static_cast<std::int64_t>(actual.size());
    const View checked = actual.view(Dtype::U8, {bytes});
    context().run(check_, {expected.view(Dtype::U8, {bytes}), checked}, {checked});
    context().synchronize();
  }

  Elementwise seed_{"y = (1 + ((index + 977 * seed) * 0x9e3779b97f4a7c15ull >> 58)) * step",
                    {"seed", "step"},
                    {"y"}};
  Elementwise check_{"kgen_check(a == b); y = b", {"a", "b"}, {"y"}};
};

class GpuDeployment : public Deployment {
 protected:
  void SetUp() override { open(Device::cuda(0)); }
  Target target() { return Target::sm(context().properties().architecture); }
};

TEST_F(GpuDeployment, LlamaDecodeRunsFromItsBundleWithNoFallback) {
  const std::vector<std::string> lines = model("llama_decode");
  ASSERT_NO_FATAL_FAILURE(build_bundle(lines, lines.size(), target()));
  EXPECT_EQ(serve(lines).fallbacks, 0);
}

TEST_F(GpuDeployment, AllOfLlamaDynamicRunsFromABundleOfItsFirst100Lines) {
  const std::vector<std::string> lines = model("llama_dynamic");
  ASSERT_NO_FATAL_FAILURE(build_bundle(lines, 100, target()));
  EXPECT_GT(serve(lines).bundle_hits, 0);
}

TEST_F(Deployment, ABundleOf100LinesHasAKernelForAllOfLlamaDynamic) {
  const std::vector<std::string> lines = model("llama_dynamic");
  ASSERT_NO_FATAL_FAILURE(build_bundle(lines, 100, kHopper));
  KernelList needed(KernelList::Generals::Without);
  for (const std::string& line : lines) needed.add(codegen::parse_manifest_line(line));
  EngineCore engine(options_);
  for (const KernelList::Kernel& kernel : needed.kernels()) {
    EXPECT_THAT(PlannedCall(kernel.line).ask(engine).image->binary, Not(IsEmpty()));
  }
}

TEST_F(Deployment, GeneralKernelsGiveTheSameBitsOnTheHostDevice) {
  open(Device::host());
  // Bundles hold no host code, so here the disk cache stands in for one.
  options_.cache_dir = scratch_ / "cache";
  const std::string recorded = line_for("y = x / 3", "f16[64]");
  KernelList list(KernelList::Generals::With);
  list.add(codegen::parse_manifest_line(recorded));
  for (const KernelList::Kernel& kernel : list.kernels()) {
    EngineCore(options_).build(list.request(&kernel - list.kernels().data()), Target::host());
  }
  const std::string unseen = line_for("y = x / 3", "f16[33,65]+1", "f32[33,65]:[1,33]");
  EXPECT_EQ(serve({recorded, unseen, unseen}).fallbacks, 2);
}

}  // namespace
}  // namespace kgen::runtime
