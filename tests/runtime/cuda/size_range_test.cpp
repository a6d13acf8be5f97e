// Bundles built from ranges of sizes.
#include "tests/runtime/cuda/fixture.hpp"
#include "tests/runtime/deploy/decoder_layer.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {
namespace {

class SizeRanges : public FakeDriverTest {};

TEST_F(SizeRanges, APreloadedDecoderLayerRunsAtEveryTokenCount) {
  const Engine engine = fake_engine({.compile = CompilePolicy::Deny});
  const Context gpu(engine, Device::cuda(0));
  gpu.preload_bundle(Bundle::build(fake_engine(), {read_file(kDecoderManifest)}, {"sm_90"}));
  const std::size_t loads = machine.calls("ModuleLoadData");
  ASSERT_GT(loads, 7U);

  const DecoderLayer layer(gpu);
  for (std::int64_t tokens = 1; tokens <= kMostTokens; ++tokens) layer.run(tokens);
  gpu.synchronize();
  EXPECT_EQ(machine.ran().size(), 7U * kMostTokens);
  EXPECT_EQ(machine.calls("ModuleLoadData"), loads);
  EXPECT_EQ(engine.counters().compiled, 0U);
  EXPECT_EQ(engine.counters().fallbacks, 0U);
}

TEST_F(SizeRanges, CompileAheadCoversTheRange) {
  const Engine engine = fake_engine();
  engine
      .compile_ahead(
          {R"({"op": "copy", "out": ["f32[T,T]"], "in": ["f32[T,T]:[1,T]"], "sizes": {"T": [0, 200]}})"},
          "sm_90")
      .get();
  const std::uint64_t compiled = engine.counters().compiled;
  const Context gpu(engine, Device::cuda(0));
  const Buffer x = gpu.allocate(1 << 20);
  const Buffer y = gpu.allocate(1 << 20);
  for (std::int64_t t = 0; t <= 200; ++t)
    gpu.copy(y.view(Dtype::F32, {t, t}), x.view(Dtype::F32, {t, t}, {1, t}));
  gpu.synchronize();
  EXPECT_EQ(engine.counters().compiled, compiled);
}

}  // namespace
}  // namespace kgen::test
