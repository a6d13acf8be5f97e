// Memory, threads, policies, records and preloading.
#include <atomic>
#include <future>

#include "cache/bundle.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "runtime/engine/store/stored_image.hpp"
#include "support/text.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/support/threads.hpp"
#include "tests/support/throws.hpp"

namespace kgen::runtime {
namespace {

using test::on_threads;

class Supplying : public EngineTest {
 protected:
  /// Deploys a bundle of one call, with compiling denied and another version of the compiler.
  void deploy(const std::string& line, Target target = kHopper) {
    KernelList list(KernelList::Generals::With);
    list.add(codegen::parse_manifest_line(line));
    cache::BundleWriter writer(scratch_ / "bundle");
    for (const KernelList::Kernel& kernel : list.kernels()) {
      writer.add({make_key(kernel.program, target, compiler_).descriptor,
                  {},
                  encode_payload(compiler_.compile(kernel.program, target), line)});
    }
    writer.publish();
    compiler_.version = "fake 2";
    options_.bundles = {scratch_ / "bundle"};
    options_.compile = CompilePolicy::Deny;
  }

  const std::string dense_ = line_for("y = 2 * x");
  const std::string transposed_ = line_for("y = 2 * x", "f32[65,33]", "f32[65,33]:[1,65]+1");
};

using SupplyingThreads = Supplying;

TEST_F(Supplying, CountsEachTier) {
  ask(*start(), 1);
  const auto engine = start();
  EXPECT_EQ(ask(*engine, 1), Origin::Disk);
  EXPECT_EQ(ask(*engine, 1), Origin::Memory);
  EXPECT_EQ(ask(*engine, 2), Origin::Compiled);
  HitCounters(engine->counters()).count_hit();
  HitCounters live(engine->counters());
  live.count_hit();
  live.count_fallback();

  std::map<std::string, std::uint64_t> counted;
  std::size_t fields = 0;
  engine->counters().read().for_each([&](const char* name, std::uint64_t value) {
    if (value > 0) counted[name] = value;
    ++fields;
  });
  EXPECT_EQ(fields, sizeof(Counters) / sizeof(std::uint64_t));
  EXPECT_EQ(counted.erase("compile_nanoseconds"), 1);
  using ::testing::Pair;
  EXPECT_THAT(counted, ElementsAre(Pair("compiled", 1), Pair("disk_hits", 1), Pair("fallbacks", 1),
                                   Pair("memory_hits", 3), Pair("missed_absent", 1)));
}

TEST_F(Supplying, WarnsOnceWhenTheLruThrashesAndNotWhenItMerelyEvicts) {
  options_.lru_entries = 4;
  options_.cache_dir = "off";
  const auto engine = start();
  for (int number = 100; number < 200; ++number) ask(*engine, number);
  EXPECT_EQ(engine->counters().read().memory_evictions, 96);
  EXPECT_THAT(log_, IsEmpty());
  for (int i = 0; i < 200; ++i) ask(*engine, i % 5);
  EXPECT_THAT(log_, ElementsAre(HasSubstr("KGEN_LRU_ENTRIES")));
}

TEST_F(SupplyingThreads, CompileAColdKeyOnceAndShareASmallLru) {
  options_.lru_entries = 4;
  const auto engine = start();
  on_threads(32, [&](int /*thread*/) { ask(*engine, 0); });
  EXPECT_EQ(engine->counters().read().compiled, 1);
  on_threads(8, [&](int thread) {
    for (int i = 0; i < 200; ++i) ask(*engine, (i + 25 * thread) % 200);
  });
  EXPECT_EQ(engine->counters().read().compiled, 200);
}

TEST_F(SupplyingThreads, AllGetAFailureOfWhichNothingIsKept) {
  options_.record = scratch_ / "calls.jsonl";
  compiler_.while_compiling = [] { throw CompileError("bad"); };
  const auto engine = start();
  on_threads(8, [&](int /*thread*/) {
    for (int i = 0; i < 3; ++i) EXPECT_THROW(ask(*engine, 1), CompileError);
  });
  EXPECT_THAT(entry_files(), IsEmpty());
  EXPECT_EQ(test::read_file(*options_.record), "");
  EXPECT_EQ(engine->counters().read().compiled, 0);
}

TEST_F(SupplyingThreads, AllGetAnotherVersionsCodeWhenTheCompilerIsBroken) {
  constexpr int kKernels = 100;
  const auto ask_all = [](EngineCore& engine) {
    for (int i = 0; i < kKernels; ++i) ask(engine, i);
  };
  ask_all(*start());
  compiler_.version = "fake 2";
  compiler_.broken = true;
  const auto engine = start();
  on_threads(8, [&](int /*thread*/) { EXPECT_NO_THROW(ask_all(*engine)); });
  EXPECT_EQ(engine->counters().read().disk_hits, kKernels);
  EXPECT_EQ(engine->counters().read().missed_other_compiler, kKernels);
}

TEST_F(Supplying, RetriesAfterRunningOutOfMemory) {
  compiler_.while_compiling = [first = true]() mutable {
    if (std::exchange(first, false)) throw OutOfMemory("once");
  };
  const auto engine = start();
  EXPECT_THROW(ask(*engine, 1), OutOfMemory);
  EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
  EXPECT_EQ(engine->counters().read().compile_failures, 1);
}

TEST_F(Supplying, WarnLogsEachCompileWithItsLine) {
  options_.compile = CompilePolicy::Warn;
  PlannedCall(transposed_).ask(*start());
  PlannedCall(transposed_).ask(*start());
  EXPECT_THAT(log_, ElementsAre(::testing::EndsWith(transposed_)));
}

TEST_F(Supplying, DenyTakesTheBundleThenTheGeneralKernelThenFails) {
  deploy(dense_);
  const auto engine = start();
  const KernelLookup own = PlannedCall(dense_).ask(*engine);
  EXPECT_EQ(own.origin, Origin::Bundle);
  EXPECT_FALSE(own.general);
  EXPECT_TRUE(PlannedCall(transposed_).ask(*engine).general);
  const PlannedCall staging(R"({"op": "copy", "out": ["f32[5,7]"], "in": ["f32[5,7]:[1,5]"]})");
  EXPECT_TRUE(staging.ask(*engine).general);

  const std::string unknown = line_for("y = 3 * x");
  EXPECT_THAT(
      [&] { PlannedCall(unknown).ask(*engine); },
      ThrowsMessage<Unavailable>(AllOf(HasSubstr("KGEN_COMPILE=deny"), HasSubstr(unknown))));
  EXPECT_EQ(engine->counters().read().denied, 1);
  EXPECT_EQ(engine->counters().read().compiled, 0);
  EXPECT_FALSE(std::filesystem::exists(cache_));
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(Supplying, TheGeneralKernelStandsInOnlyIfNothingCanBeCompiled) {
  deploy(dense_);
  options_.compile = CompilePolicy::Allow;
  options_.cache_dir = "off";
  EXPECT_EQ(PlannedCall(transposed_).ask(*start()).origin, Origin::Compiled);
  compiler_.version = "";
  EXPECT_TRUE(PlannedCall(transposed_).ask(*start()).general);
  EXPECT_THAT(log_, ElementsAre(AllOf(HasSubstr("general kernels"), HasSubstr("is missing"))));
}

TEST_F(Supplying, ABundleServesItsFamilyAndGivesNewerGpusItsPtx) {
  deploy(dense_, Target::sm(80));
  const PlannedCall call(dense_);
  EXPECT_THAT(call.ask(*start(), Target::sm(89)).image->binary, HasSubstr("sm_80"));
  EXPECT_THROW(call.ask(*start(), Target::sm(75)), Unavailable);
  EXPECT_THAT(log_, IsEmpty());

  const KernelLookup newer = call.ask(*start(), kHopper);
  EXPECT_THAT(newer.image->binary, IsEmpty());
  EXPECT_EQ(newer.image->ptx, "ptx");
  EXPECT_THAT(log_, ElementsAre(HasSubstr("add sm_90 to --arch")));
}

TEST_F(Supplying, AMissingOrDamagedBundleCostsAWarning) {
  deploy(dense_);
  std::string bytes = test::read_file(scratch_ / "bundle");
  bytes[100] ^= 1;
  test::write_file(scratch_ / "bundle", bytes);
  options_.bundles->push_back(scratch_ / "missing");
  options_.compile = CompilePolicy::Allow;
  const auto engine = start();
  EXPECT_EQ(PlannedCall(dense_).ask(*engine).origin, Origin::Compiled);
  EXPECT_EQ(engine->counters().read().missed_damaged, 1);
  EXPECT_THAT(log_, ElementsAre(HasSubstr(scratch_ / "missing"), HasSubstr("damaged")));
}

TEST_F(Supplying, RecordsEachNewKernelWhereverItCameFrom) {
  const std::string denied = line_for("y = 3 * x");
  deploy(dense_);
  options_.record = scratch_ / "calls.jsonl";
  test::write_file(*options_.record, "# no newline");
  const auto engine = start();
  PlannedCall(dense_).ask(*engine);
  PlannedCall(line_for("y = 2 * x", "f32[128]", "f32[128]")).ask(*engine);
  PlannedCall(transposed_).ask(*engine);
  EXPECT_THROW(PlannedCall(denied).ask(*engine), Unavailable);
  EXPECT_THROW(engine->kernel_for(request_for({"// mine", true}), kHopper), Unavailable);
  EXPECT_THAT(split(test::read_file(*options_.record), '\n'),
              ElementsAre("# no newline", dense_, transposed_, denied,
                          R"({"source": "// mine", "fast_math": true})", ""));
}

TEST_F(Supplying, ProcessesShareARecord) {
  options_.record = scratch_ / "new/calls.jsonl";
  options_.cache_dir = "off";
  const std::string line(20'000, 'x');
  std::vector<test::Child> children;
  for (int child = 0; child < 8; ++child) {
    children.emplace_back([&] {
      const auto engine = start();
      for (int number = 0; number < 10; ++number) {
        engine->kernel_for({numbered_request(number).program, [&] { return line; }}, kHopper);
      }
      return 0;
    });
  }
  for (test::Child& child : children) EXPECT_EQ(child.wait(), 0);
  std::string expected;
  for (int i = 0; i < 80; ++i) expected += line + '\n';
  EXPECT_TRUE(test::read_file(*options_.record) == expected);
}

TEST_F(Supplying, ARecordDoesNotSpoilABundleOrAUtf16Manifest) {
  deploy(dense_);
  test::write_file(scratch_ / "wide", std::string("\xff\xfe#\0", 4));
  for (const std::string& path : {scratch_ / "bundle", scratch_ / "wide"}) {
    const std::string before = test::read_file(path);
    options_.record = path;
    PlannedCall(dense_).ask(*start());
    EXPECT_TRUE(test::read_file(path) == before);
  }
  EXPECT_THAT(log_, ElementsAre(HasSubstr("UTF-8"), HasSubstr("UTF-8")));
}

TEST_F(Supplying, ARecordThatCannotBeWrittenCostsOneWarning) {
  options_.record = scratch_.path();
  const auto engine = start();
  ask(*engine, 1);
  ask(*engine, 2);
  EXPECT_THAT(log_, ElementsAre(HasSubstr("KGEN_RECORD")));
}

TEST_F(SupplyingThreads, PreloadTheGoodLinesOfAManifest) {
  const std::string path = scratch_ / "calls.jsonl";
  test::write_file(path, dense_ + "\n" + dense_ + "\n" + transposed_);
  EXPECT_THAT(start()->preloader().preload(path, kHopper), ElementsAre(dense_, transposed_));

  test::write_file(path, "\n" + line_for("y = x", "f32[3]") + "\n" + transposed_);
  const auto engine = start();
  EXPECT_THAT([&] { engine->preloader().preload(path, kHopper); },
              test::throws_with<InvalidArgument>(path + ":2: "));
  EXPECT_EQ(PlannedCall(transposed_).ask(*engine).origin, Origin::Memory);
  EXPECT_THROW(engine->preloader().preload(scratch_ / "missing", kHopper), InvalidArgument);
}

TEST_F(SupplyingThreads, PreloadTheGeneralKernelOfACallThatIsDenied) {
  deploy(dense_);
  test::write_file(scratch_ / "calls.jsonl", transposed_);
  const auto engine = start();
  EXPECT_THAT(engine->preloader().preload(scratch_ / "calls.jsonl", kHopper),
              ElementsAre(transposed_));
  EXPECT_EQ(PlannedCall(transposed_).ask(*engine).origin, Origin::Memory);
}

TEST_F(SupplyingThreads, CompileAheadWhileTheCallerGoesOn) {
  test::SharedCount step;
  compiler_.while_compiling = [&] {
    step.add();
    step.wait_for(2);
  };
  const auto engine = start();
  std::future<void> ahead = engine->preloader().compile_ahead({"not a call", dense_}, kHopper);
  step.wait_for(1);
  step.add();
  EXPECT_EQ(PlannedCall(dense_).ask(*engine).origin, Origin::Memory);
  EXPECT_THROW(ahead.get(), InvalidArgument);
  EXPECT_EQ(engine->counters().read().compiled, 1);
}

TEST_F(SupplyingThreads, StopCompilingAheadWhenTheEngineGoes) {
  std::atomic<int> compiles = 0;
  compiler_.while_compiling = [&] {
    ++compiles;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  };
  std::vector<std::string> calls(100);
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = line_for(fmt::format("y = x + {}", i));
  std::future<void> ahead = start()->preloader().compile_ahead(calls, kHopper);
  EXPECT_THROW(ahead.get(), Unavailable);
  EXPECT_LT(compiles, 100);
}

}  // namespace
}  // namespace kgen::runtime
