// Bundles from code, with NVRTC and no GPU.
#include <gmock/gmock.h>

#include "tests/runtime/deploy/decoder_layer.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {
namespace {

const std::string kScaleLine =
    R"j({"expr": "y = a * x", "out": ["y=f32[64]"], "in": ["a=f32(2)", "x=f32[64]"]})j";
const std::string kSourceLine = R"({"source": "__global__ void mine() {}"})";

View floats_at(std::uintptr_t address, Dims shape) {
  return {reinterpret_cast<void*>(address), Dtype::F32, shape, Device::cuda(0)};
}

std::string text_of(const Bundle& bundle) {
  return {reinterpret_cast<const char*>(bundle.bytes().data()), bundle.bytes().size()};
}

Bundle bundle_of(const std::vector<std::string>& lines, const std::string& arches = "sm_90") {
  return Bundle::build(shared_engine(), lines, {arches});
}

Engine engine_that_cannot_compile() {
  return Engine({.cache_dir = "off", .compile = CompilePolicy::Deny, .ignore_environment = true},
                FallbackPolicy::Deny);
}

TEST(ManifestLine, KeepsLayoutsAlignmentsAndScalars) {
  const Elementwise scale("y = a * x", {"a", "x"}, {"y"});
  EXPECT_EQ(manifest_line(scale, {2.0F, floats_at(0, {64})}, {floats_at(0, {64})}), kScaleLine);
  EXPECT_EQ(
      manifest_line(Elementwise::builtin("copy"), {floats_at(0x1004, {8})}, {floats_at(0, {2, 8})}),
      R"({"op": "copy", "out": ["f32[2,8]"], "in": ["f32[8]+1"]})");
  KGEN_EXPECT_THROW(manifest_line(scale, {2.0F, floats_at(0, {3})}, {floats_at(0, {2})}),
                    InvalidArgument, "does not broadcast");
}

TEST(ManifestLine, ListsEachLaunchOfAnOverlappingCall) {
  EXPECT_EQ(manifest_line(Elementwise::builtin("abs"), {floats_at(0x1004, {64})},
                          {floats_at(0x1000, {64})}),
            R"({"op": "copy", "out": ["f32[64]"], "in": ["f32[64]+1"]})"
            "\n"
            R"({"op": "abs", "out": ["f32[64]"], "in": ["f32[64]"]})");
}

TEST(ManifestLine, ListsTheDistinctTensorsOfAMultiTensorCall) {
  const OperandSet small{{floats_at(0, {8})}, {floats_at(0, {8})}};
  const OperandSet large{{floats_at(0, {99})}, {floats_at(0, {99})}};
  EXPECT_EQ(manifest_lines(Elementwise::builtin("abs"), {small, large, small}),
            R"({"op": "abs", "out": ["f32[8]"], "in": ["f32[8]"], "multi": true})"
            "\n"
            R"({"op": "abs", "out": ["f32[99]"], "in": ["f32[99]"], "multi": true})");
}

TEST(ManifestLine, OfSeveralLaunchesCanBeCompiledAhead) {
  const std::string lines = manifest_line(Elementwise::builtin("abs"), {floats_at(0x1004, {64})},
                                          {floats_at(0x1000, {64})});
  const Engine engine = engine_that_cannot_compile();
  engine.add_bundle(bundle_of({lines}));
  engine.compile_ahead({lines}, "sm_90").get();
  EXPECT_EQ(engine.counters().bundle_hits, 2);
}

TEST(BundleFromCode, HasTheBytesThatWarmWrites) {
  const Scratch scratch;
  write_file(scratch / "calls.jsonl", kScaleLine + "\n" + kSourceLine + "\n" + kScaleLine);
  const ScopedVariable cache("KGEN_CACHE_DIR", (build_folder() / "test-cache").c_str());
  const std::string warm = (build_folder() / "bin/kgen").string() + " warm " +
                           scratch / "calls.jsonl" + " --arch sm_80,sm_90 --bundle " +
                           scratch / "warm.kgb" + " >/dev/null";
  ASSERT_EQ(std::system(warm.c_str()), 0);

  const Bundle bundle = Bundle::build(
      shared_engine(), {"# A comment.\n" + kScaleLine + "\n", "", kSourceLine, kScaleLine},
      {"sm_90", "8.0"});
  bundle.save(scratch / "code.kgb");
  EXPECT_TRUE(text_of(bundle) == read_file(scratch / "warm.kgb"));
  EXPECT_TRUE(text_of(bundle) == read_file(scratch / "code.kgb"));
  EXPECT_EQ(bundle.manifest(), kScaleLine + "\n" + kSourceLine + "\n");
}

TEST(BundleFromCode, ServesAnEngineAfterItsBytesAreGone) {
  const Engine engine = engine_that_cannot_compile();
  KGEN_EXPECT_THROW(engine.compile_ahead({kScaleLine}, "sm_90").get(), Unavailable, "denied");
  std::string bytes = text_of(bundle_of({kScaleLine}));
  engine.add_bundle(Bundle::copy_of(bytes.data(), bytes.size()));
  bytes.assign(bytes.size(), '\0');
  engine.compile_ahead({kScaleLine}, "sm_90").get();
  EXPECT_EQ(engine.counters().bundle_hits, 1U);
  EXPECT_EQ(engine.counters().compiled, 0U);
}

TEST(BundleFromCode, RefusesEveryTruncationAndEveryDamagedByte) {
  std::string bytes = text_of(bundle_of({kSourceLine}));
  EXPECT_EQ(static_cast<const void*>(Bundle::view_of(bytes.data(), bytes.size()).bytes().data()),
            bytes.data());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    KGEN_EXPECT_THROW(Bundle::copy_of(bytes.data(), i), InvalidArgument, "cut short");
    bytes[i] ^= 0x10;
    KGEN_EXPECT_THROW(Bundle::view_of(bytes.data(), bytes.size()), InvalidArgument, "in memory");
    bytes[i] ^= 0x10;
  }
  KGEN_EXPECT_THROW(Bundle::view_of(nullptr, 8), InvalidArgument, "null");
}

TEST(BundleFromCode, NamesTheBadLineOrArchitecture) {
  KGEN_EXPECT_THROW(bundle_of({kScaleLine, "{"}), InvalidArgument, "manifest:2: not JSON");
  KGEN_EXPECT_THROW(bundle_of({"", R"({"op": "copy", "out": ["f32[2]"], "in": ["f32[3]"]})"}),
                    InvalidArgument, "manifest:2: copy");
  KGEN_EXPECT_THROW(bundle_of({kScaleLine, R"({"expr": "y = nothing", "out": ["y=f32[2]"]})"}),
                    CompileError, "manifest:2: ");
  KGEN_EXPECT_THROW(bundle_of({kScaleLine}, "sm_91"), InvalidArgument, "does not know sm_91");
  KGEN_EXPECT_THROW(bundle_of({kScaleLine}, "sm_90,host"), InvalidArgument, "GPU code only");
  KGEN_EXPECT_THROW(bundle_of({kScaleLine}, ""), InvalidArgument, "at least one architecture");
}

TEST(BundleFromCode, ReplacesOnlyABundleAndEmptiesNone) {
  const Scratch scratch;
  const Bundle bundle = bundle_of({kSourceLine});
  write_file(scratch / "weights", "precious");
  KGEN_EXPECT_THROW(bundle.save(scratch / "weights"), InvalidArgument, "not a bundle");
  EXPECT_EQ(read_file(scratch / "weights"), "precious");

  bundle_of({}).save(scratch / "model.kgb");
  bundle.save(scratch / "model.kgb");
  KGEN_EXPECT_THROW(bundle_of({}).save(scratch / "model.kgb"), InvalidArgument, "emptied");
  EXPECT_TRUE(read_file(scratch / "model.kgb") == text_of(bundle));
  EXPECT_THAT(files_in(scratch.path()), ::testing::SizeIs(2));
}

TEST(BundleFromCode, OneOfAnEarlierReleaseOpensAndIsRebuilt) {
  const std::string bytes = read_file("tests/release/stored/model.kgb");
  const Bundle stale = Bundle::view_of(bytes.data(), bytes.size());
  const std::string line = stale.manifest().substr(0, stale.manifest().find('\n'));
  const Engine engine = engine_that_cannot_compile();
  engine.add_bundle(stale);
  KGEN_EXPECT_THROW(engine.compile_ahead({line}, "sm_90").get(), Unavailable,
                    "the bundle in memory was built by a release of kgen with other kernels");
  engine.add_bundle(bundle_of({stale.manifest()}));
  engine.compile_ahead({line}, "sm_90").get();
  EXPECT_EQ(engine.counters().bundle_hits, 1U);
}

TEST(DeniedFallback, IsAnErrorThatGivesTheLine) {
  const Bundle bundle = bundle_of({kScaleLine});
  const std::string strided =
      R"j({"expr": "y = a * x", "out": ["y=f32[64]"], "in": ["a=f32(2)", "x=f32[64]:[2]"]})j";
  const auto fetch = [&](const Engine& engine, const std::string& line, const char* arch) {
    engine.add_bundle(bundle);
    engine.compile_ahead({line}, arch).get();
  };
  const EngineOptions denied{
      .cache_dir = "off", .compile = CompilePolicy::Deny, .log_level = LogLevel::Off};
  const EngineOptions no_compiler{
      .cache_dir = "off", .nvrtc = "/nowhere", .log_level = LogLevel::Off};
  const ScopedVariable deny("KGEN_FALLBACK", "deny");
  for (const EngineOptions& options : {denied, no_compiler}) {
    fetch(Engine(options), kScaleLine, "sm_90");
    fetch(Engine(options, FallbackPolicy::Allow), strided, "sm_90");
    fetch(Engine(options, FallbackPolicy::Allow), kScaleLine, "sm_100");
    KGEN_EXPECT_THROW(fetch(Engine(options), strided, "sm_90"), Unavailable, strided);
    KGEN_EXPECT_THROW(fetch(Engine(options), kScaleLine, "sm_100"), Unavailable,
                      "KGEN_FALLBACK=deny");
  }
  const ScopedVariable mistyped("KGEN_FALLBACK", "never");
  KGEN_EXPECT_THROW(Engine{denied}, InvalidArgument, "allow, deny");
}

class BundleOnGpu : public GpuTest {};

TEST_F(BundleOnGpu, RunsFromMemory) {
  const Engine engine = engine_that_cannot_compile();
  const Context gpu(engine, device());
  gpu.preload_bundle(bundle_of({kScaleLine}, std::to_string(gpu.properties().architecture)));
  const Buffer values = upload(std::vector<float>(64, 3));
  const View view = values.view(Dtype::F32, {64});
  gpu.run({"y = a * x", {"a", "x"}, {"y"}}, {5.0F, view}, {view});
  gpu.synchronize();
  EXPECT_THAT(download<float>(values), ::testing::Each(15));
  EXPECT_EQ(engine.counters().bundle_hits, 1U);
}

TEST_F(BundleOnGpu, ADecoderLayerRunsAtEveryTokenCount) {
  const Engine engine = engine_that_cannot_compile();
  const Context gpu(engine, device());
  engine.add_bundle(
      bundle_of({read_file(kDecoderManifest)}, std::to_string(gpu.properties().architecture)));
  const DecoderLayer layer(gpu);
  for (std::int64_t tokens = 1; tokens <= kMostTokens; ++tokens) layer.run(tokens);
  gpu.synchronize();
  EXPECT_EQ(engine.counters().compiled, 0U);
  EXPECT_EQ(engine.counters().fallbacks, 0U);
  EXPECT_GT(engine.counters().bundle_hits, 7U);
}

}  // namespace
}  // namespace kgen::test
