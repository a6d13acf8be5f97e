// Opens what kgen 0.1.0 wrote. stored/calls.jsonl is its KGEN_RECORD, with a `source` line added.
// Its `kgen warm` made stored/model.kgb and stored/cache from the first and the last line.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bench/host/null_driver.hpp"
#include "kgen/kgen.hpp"
#include "support/json.hpp"
#include "tests/support/child.hpp"
#include "tests/support/scratch.hpp"

namespace kgen {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

/// Without a GPU, calls run as far as the launch on a driver that does nothing.
bool on_a_real_gpu() {
  return std::getenv("KGEN_TEST_REQUIRE_GPU") != nullptr;
}

class Release : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (!on_a_real_gpu()) bench::use_null_driver();
  }

  Release() {
    namespace fs = std::filesystem;
    fs::copy("tests/release/stored", scratch_.path(), fs::copy_options::recursive);
    fs::rename(scratch_ / "model.kgb", bundle_);
    shell("chmod -R o-w .");
    options_.ignore_environment = true;
    options_.cache_dir = "off";
    options_.bundles = {bundle_};
    options_.compile = CompilePolicy::Deny;
    options_.log = [this](LogLevel /*level*/, std::string_view text) { log_.emplace_back(text); };
  }

  /// Runs a command line in the scratch folder, with today's kgen, and returns what it printed.
  std::string shell(const std::string& line) const {
    const std::string script =
        "cd \"$1\" && export PATH=\"$2:$PATH\" KGEN_CACHE_DIR=cache && " + line + " >out";
    EXPECT_EQ(test::Child::running(
                  {"sh", "-c", script, "sh", scratch_.path(), test::build_folder() / "bin"})
                  .wait(),
              0)
        << line;
    return test::read_file(scratch_ / "out");
  }

  Json kgen(const std::string& arguments) const {
    return Json::parse(shell("kgen " + arguments + " --json"));
  }

  Json doctor_on_the_bundle() const {
    const test::ScopedVariable bundles("KGEN_BUNDLES", bundle_.c_str());
    const test::ScopedVariable no_compiler("KGEN_NVRTC", "/missing");
    return kgen("doctor")["findings"].back();
  }

  /// Runs a call on 64 elements. Returns the error, if there is one.
  static std::string run(const Engine& engine, const std::string& expression = "y = a * x") {
    const Context gpu(engine, Device::cuda(0));
    std::vector<float> values(64, 3);
    const Buffer buffer = gpu.allocate(values.size() * sizeof(float));
    const View view = buffer.view(Dtype::F32, {64});
    if (on_a_real_gpu()) buffer.upload(values.data(), buffer.size());
    try {
      gpu.run(Elementwise(expression, {"a", "x"}, {"y"}), {2.0F, view}, {view});
    } catch (const Unavailable& error) {
      return error.what();
    }
    if (on_a_real_gpu()) {
      buffer.download(values.data(), buffer.size());
      EXPECT_THAT(values, testing::Each(6));
    }
    return "";
  }

  test::Scratch scratch_;
  std::string bundle_ = scratch_ / "it's a model.kgb";
  std::string word_ = "'" + scratch_ / R"(it'\''s a model.kgb')";
  std::string command_ = "kgen warm " + word_ + " --arch sm_80,sm_90 --bundle " + word_;
  EngineOptions options_;
  std::vector<std::string> log_;
};

TEST_F(Release, ItsManifestWarms) {
  const Json totals = kgen("warm calls.jsonl --arch sm_90");
  EXPECT_EQ(totals["calls"], 4);
  EXPECT_EQ(totals["kernels"], 4);
  EXPECT_EQ(totals["failed"], 0);
}

TEST_F(Release, ItsCacheOpensWholeAndStillServesAUsersSource) {
  EXPECT_EQ(kgen("cache verify"), (Json{{"entries", 2}, {"damaged", 0}}));
  const Json entries = kgen("cache ls")["entries"];
  ASSERT_THAT(entries, SizeIs(2));
  for (const Json& entry : entries) {
    const Json shown = kgen("cache show " + entry.value("key", ""));
    EXPECT_THAT(test::read_file(scratch_ / "calls.jsonl"), HasSubstr(shown.value("call", "none")));
    EXPECT_THAT(shown.value("ptx", ""), HasSubstr(".target sm_90"));
  }
  EXPECT_THAT(shell("tail -1 calls.jsonl | KGEN_NVRTC=/missing kgen warm - --arch sm_90"),
              HasSubstr("compiled  0"));
}

TEST_F(Release, ItsBundleOpensWholeAndStillServesAUsersSource) {
  EXPECT_EQ(kgen("cache verify --bundle " + word_), (Json{{"entries", 9}, {"damaged", 0}}));
  EXPECT_THAT(kgen("cache ls --bundle " + word_)["entries"], SizeIs(8));
  const Engine engine(options_);
  engine.compile_ahead({R"({"source": "extern \"C\" __global__ void mine() {}"})"}, "sm_90").get();
  EXPECT_EQ(engine.counters().bundle_hits, 1);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(Release, AStaleBundleIsOneErrorWhereNothingCanBeCompiled) {
  EXPECT_THAT(run(Engine(options_)), AllOf(HasSubstr("other kernels"), EndsWith(command_)));
  options_.compile = CompilePolicy::Allow;
  options_.nvrtc = scratch_ / "missing";
  EXPECT_THAT(run(Engine(options_)), AllOf(HasSubstr("other kernels"), EndsWith(command_)));
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(Release, AStaleBundleIsOneWarningWhereKernelsCanBeCompiled) {
  options_.compile = CompilePolicy::Allow;
  const Engine engine(options_);
  EXPECT_EQ(run(engine), "");
  EXPECT_EQ(run(engine, "y = x * a"), "");
  EXPECT_THAT(log_, ElementsAre(EndsWith(command_)));
}

TEST_F(Release, TheAdvisedCommandRebuildsTheBundle) {
  const Json finding = doctor_on_the_bundle();
  EXPECT_EQ(finding["ok"], false);
  ASSERT_THAT(finding.value("detail", ""), EndsWith(command_));
  EXPECT_THAT(shell(command_), HasSubstr("calls     2, of which 0 failed"));
  EXPECT_EQ(doctor_on_the_bundle()["ok"], true);

  options_.nvrtc = scratch_ / "missing";
  const Engine engine(options_);
  EXPECT_EQ(run(engine), "");
  EXPECT_EQ(engine.counters().bundle_hits, 1);
  EXPECT_EQ(engine.counters().fallbacks, 0);

  // A bundle that merely lacks a kernel is not stale.
  EXPECT_THAT(run(engine, "y = x * a"),
              AllOf(HasSubstr("Add this line"), Not(HasSubstr("release"))));
  EXPECT_THAT(log_, IsEmpty());
}

}  // namespace
}  // namespace kgen
