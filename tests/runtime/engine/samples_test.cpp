// Files that format version 1 wrote, which must stay readable for as long as that version is
// claimed.
#include "cache/bundle.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"

namespace kgen::runtime {
namespace {

class Samples : public EngineTest {
 protected:
  Samples() { options_.nvrtc = scratch_ / "missing"; }

  static void expect_sample_kernel(EngineCore& engine, Origin origin) {
    const KernelLookup lookup =
        engine.kernel_for(request_for({"__global__ void mine() {}"}), kHopper);
    EXPECT_EQ(lookup.origin, origin);
    EXPECT_EQ(lookup.image->compiler, "NVRTC 13.0.88");
    EXPECT_THAT(lookup.image->ptx, HasSubstr(".entry _Z4minev"));
    EXPECT_THAT(lookup.image->binary, ::testing::StartsWith("\177ELF"));
  }

  const std::string folder_ = "tests/runtime/engine/samples";
  const std::string bundle_ = folder_ + "/version1.kgb";
};

TEST_F(Samples, TheEntryIsFoundAndIsWrittenTheSameToday) {
  const std::filesystem::path sample = test::files_in(folder_, ".kgen").at(0);
  const std::string bytes = test::read_file(sample);
  EXPECT_TRUE(cache::encode(cache::decode(bytes).value()) == bytes);

  options_.cache_dir = scratch_.path();
  const std::string copy = scratch_ / sample.filename().string();
  test::write_file(copy, bytes);
  chmod(copy.c_str(), 0644);
  EngineCore engine(options_);
  expect_sample_kernel(engine, Origin::Disk);
}

TEST_F(Samples, TheBundleServesItsKernelAndListsItsCall) {
  options_.bundles = {bundle_};
  EngineCore engine(options_);
  expect_sample_kernel(engine, Origin::Bundle);
  EXPECT_THAT(engine.preloader().preload(bundle_, kHopper),
              ElementsAre(R"({"source": "__global__ void mine() {}"})"));
}

}  // namespace
}  // namespace kgen::runtime
