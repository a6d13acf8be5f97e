// Serving a GPU from bundles: preloading, falling back, and code that the driver refuses.
#include "cache/bundle.hpp"

#include <sstream>

#include "runtime/engine/call_list.hpp"
#include "tests/runtime/cuda/fixture.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int kNewerThanTheDriver = 13000;
constexpr const char* kDenseLine =
    R"({"expr": "y = x + 1", "out": ["y=f32[256]"], "in": ["x=f32[256]"]})";
constexpr const char* kSparseLine =
    R"({"expr": "y = x + 1", "out": ["y=f32[64]:[3]"], "in": ["x=f32[64]:[3]"]})";

class Bundles : public FakeDriverTest {
 protected:
  /// What `kgen warm --bundle` makes of one line, with a compiler of that version.
  std::string bundle_of(const char* line, int version = fake::kDriverVersion) {
    const runtime::Target target = runtime::Target::sm(90);
    FakeCompiler compiler;
    compiler.version = version;
    runtime::KernelList list(runtime::KernelList::Generals::With);
    list.add(codegen::parse_manifest_line(line));
    std::string path = scratch_ / fmt::format("{}.kgb", ++bundles_);
    cache::BundleWriter writer(path);
    for (const auto& kernel : list.kernels()) {
      writer.add({runtime::make_key(kernel.program, target, compiler).descriptor,
                  {},
                  runtime::encode_payload(compiler.compile(kernel.program, target), line)});
    }
    std::istringstream calls(line);
    runtime::write_calls(writer, calls, {});
    writer.publish();
    return path;
  }

  Engine start(EngineOptions options, const FakeCompiler& compiler = {}) {
    options.log = [this](LogLevel /*level*/, std::string_view text) { log_.emplace_back(text); };
    return fake_engine(options, compiler);
  }

  static void run_sparse(const Context& gpu, std::int64_t size = 64) {
    const View y(const_cast<void*>(somewhere(gpu).data()), Dtype::F32, {size}, {3}, gpu.device());
    gpu.run(numbered(1), {y}, {y});
  }

  Scratch scratch_;
  int bundles_ = 0;
  std::vector<std::string> log_;
};

TEST_F(Bundles, PreloadTakesAllOfTheCode) {
  for (const CompilePolicy policy : {CompilePolicy::Allow, CompilePolicy::Deny}) {
    machine.restart();
    const Engine engine = start({.compile = policy});
    const Context gpu(engine, Device::cuda(0));
    const std::string bundle = bundle_of(kDenseLine);
    gpu.preload(bundle);
    std::filesystem::remove(bundle);
    // Its own kernel, its general kernel, and the general copy for an overlapping input.
    EXPECT_EQ(machine.calls("ModuleLoadData"), 3U);
    run_numbered(gpu, 1);
    if (policy == CompilePolicy::Deny) run_sparse(gpu);
    EXPECT_EQ(machine.calls("ModuleLoadData"), 3U);
    EXPECT_EQ(engine.counters().bundle_hits, 3U);
    EXPECT_EQ(engine.counters().compiled, 0U);
  }
}

TEST_F(Bundles, ALaterOneEndsAFallback) {
  const Engine engine = start({.compile = CompilePolicy::Deny});
  engine.preload(bundle_of(kDenseLine), "sm_90");
  const Context gpu(engine, Device::cuda(0));
  run_sparse(gpu);
  gpu.preload(bundle_of(kSparseLine));
  run_sparse(gpu);
  EXPECT_EQ(engine.counters().fallbacks, 1U);
}

TEST_F(Bundles, AFallbackWarnsOnceForEachKernelWithItsLine) {
  const Engine engine =
      start({.bundles = {{bundle_of(kDenseLine)}}, .compile = CompilePolicy::Deny});
  for (int context = 0; context < 2; ++context) {
    const Context gpu(engine, Device::cuda(0));
    run_numbered(gpu, 1);
    run_sparse(gpu);
    run_sparse(gpu, 128);
  }
  EXPECT_EQ(engine.counters().fallbacks, 4U);
  EXPECT_THAT(log_, ElementsAre(AllOf(HasSubstr("slower"), HasSubstr(kSparseLine))));
}

TEST_F(Bundles, InspectingChangesNoLaterOutcome) {
  for (const CompilePolicy policy : {CompilePolicy::Deny, CompilePolicy::Warn}) {
    const Engine engine = start({.cache_dir = folder, .compile = policy});
    const Context gpu(engine, Device::cuda(0));
    const Inspection call(engine, numbered(1), {somewhere(gpu)}, {somewhere(gpu)}, {"sm_90"});
    EXPECT_THAT(call.ptx(), HasSubstr("ptx 90"));
    EXPECT_THAT(call.explain(), HasSubstr("flat"));
    EXPECT_THAT(files_in(folder, ".kgen"), IsEmpty());
    if (policy == CompilePolicy::Deny) {
      KGEN_EXPECT_THROW(run_numbered(gpu, 1), Unavailable, "denied");
    } else {
      run_numbered(gpu, 1);
      EXPECT_THAT(log_, ElementsAre(HasSubstr("compiled a kernel")));
    }
  }
}

TEST_F(Bundles, CodeThatTheDriverRefusesIsAMiss) {
  const std::string newer = bundle_of(kDenseLine, kNewerThanTheDriver);
  for (const unsigned compiles : {1U, 0U}) {
    const Engine engine = start({.cache_dir = folder, .bundles = {{newer}}});
    run_numbered({engine, Device::cuda(0)}, 1);
    Context(engine, Device::cuda(1)).preload(newer);
    EXPECT_EQ(engine.counters().compiled, compiles);
  }
  const auto passed_over = AllOf(HasSubstr("passed over"), HasSubstr("NVRTC 13.0"));
  EXPECT_THAT(log_, ElementsAre(passed_over, passed_over));

  const Engine both =
      start({.bundles = {{newer, bundle_of(kDenseLine)}}, .compile = CompilePolicy::Deny});
  run_numbered({both, Device::cuda(0)}, 1);
  EXPECT_EQ(both.counters().fallbacks, 0U);
  EXPECT_EQ(machine.ran().size(), 3U);

  const Context denied(start({.bundles = {{newer}}, .compile = CompilePolicy::Deny}),
                       Device::cuda(0));
  for (int call = 0; call < 2; ++call) {
    KGEN_EXPECT_THROW(run_numbered(denied, 1), Unavailable, "cannot load code that NVRTC 13.0");
  }
}

TEST_F(Bundles, ACompilerWhoseCodeIsRefusedIsAsGoodAsNone) {
  FakeCompiler newer;
  newer.version = kNewerThanTheDriver;
  const Engine engine = start({.cache_dir = folder, .bundles = {{bundle_of(kDenseLine)}}}, newer);
  run_sparse({engine, Device::cuda(0)});
  run_sparse({engine, Device::cuda(1)});
  EXPECT_EQ(engine.counters().fallbacks, 2U);
  EXPECT_EQ(engine.counters().compiled, 1U);

  // What it left on the disk does not stop a compiler that can serve.
  const Engine working = start({.cache_dir = folder});
  run_sparse({working, Device::cuda(0)});
  EXPECT_EQ(working.counters().compiled, 1U);
}

}  // namespace
}  // namespace kgen::test
