// Settings, pre-warming, counters and inspection.
#include <fstream>

#include "kgen/engine.hpp"
#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {
namespace {

using ::testing::HasSubstr;

constexpr const char* kScaleLine =
    R"json({"expr": "y = a * x", "out": ["y=f32[3]"], "in": ["a=f32(0)", "x=f32[3]"]})json";

std::uint64_t kernels_fetched(const Owned<kgen_engine>& engine) {
  return counter(engine.get(), "compiled") + counter(engine.get(), "disk_hits");
}

/// About `y` of 1024 f32 values, from `x` of the same.
kgen_error* inspect(const Owned<kgen_operation>& operation, const char* arch, std::int32_t what,
                    std::string& result) {
  const std::int64_t count = 1024;
  const kgen_operand view = kgen_view(nullptr, 0, KGEN_F32, 1, &count, nullptr);
  char* text = nullptr;
  kgen_error* const error =
      kgen_inspect(make_engine().get(), operation.get(), &view, 1, &view, 1, arch, what, &text);
  result = text != nullptr ? text : "";
  kgen_text_free(text);
  return error;
}

}  // namespace

TEST(COperation, NamesItsKernels) {
  auto plain = make_operation("y = x", {"x"});
  kgen_operation* none = nullptr;
  EXPECT_TRUE(refused(kgen_operation_named(plain.get(), "a b", &none), "kernel name"));
  EXPECT_TRUE(refused(kgen_operation_named(plain.get(), nullptr, &none), "is null"));
  EXPECT_EQ(none, nullptr);

  const auto named = make(kgen_operation_free, kgen_operation_named, plain.get(), "cast_up");
  std::string source;
  ASSERT_TRUE(ok(inspect(plain, "sm_90", KGEN_INSPECT_SOURCE, source)));
  EXPECT_THAT(source, ::testing::HasSubstr("kgen_expr_f32_to_f32"));
  plain.reset();
  ASSERT_TRUE(ok(inspect(named, "sm_90", KGEN_INSPECT_SOURCE, source)));
  EXPECT_THAT(source, ::testing::HasSubstr("kgen_cast_up_f32_to_f32"));
}

TEST_P(CDevice, PreloadsWhatAnotherEngineRecorded) {
  const Scratch scratch;
  const std::string manifest = scratch / "calls.jsonl";
  auto options = sized<kgen_engine_options>();
  options.record = manifest.c_str();
  engine = make_engine(options);
  open(device);
  const kgen_operand x = upload({1, 2, 3});
  ASSERT_TRUE(ok(run(scale, {f32(2), x}, upload({0, 0, 0}))));

  engine = make_engine();
  open(device);
  ASSERT_TRUE(ok(kgen_context_preload(context.get(), manifest.c_str())));
  EXPECT_EQ(kernels_fetched(engine), 1U);
  ASSERT_TRUE(ok(run(scale, {f32(2), upload({1, 2, 3})}, upload({0, 0, 0}))));
  EXPECT_EQ(kernels_fetched(engine), 1U);
}

TEST_F(CHost, PreloadsForANamedTarget) {
  const Scratch scratch;
  const std::string manifest = scratch / "calls.jsonl";
  EXPECT_TRUE(refused(kgen_engine_preload(engine.get(), manifest.c_str(), "host"), ".jsonl"));
  std::ofstream(manifest) << kScaleLine;
  ASSERT_TRUE(ok(kgen_engine_preload(engine.get(), manifest.c_str(), "host")));
  EXPECT_EQ(kernels_fetched(engine), 1U);
}

TEST_F(CHost, CompilesAhead) {
  EXPECT_TRUE(refused(kgen_engine_compile_ahead(engine.get(), &kScaleLine, 1, "gpu"), "gpu"));
  ASSERT_TRUE(ok(kgen_engine_compile_ahead(engine.get(), &kScaleLine, 1, "host")));
  for (int wait = 0; wait < 6000 && kernels_fetched(engine) == 0; ++wait) usleep(10'000);
  ASSERT_EQ(kernels_fetched(engine), 1U);
  ASSERT_TRUE(ok(run(scale, {f32(2), upload({1, 2, 3})}, upload({0, 0, 0}))));
  EXPECT_EQ(kernels_fetched(engine), 1U);
}

TEST_F(CHost, DeniesCompilingAndLogsToTheCallback) {
  std::vector<std::pair<std::int32_t, std::string>> log;
  const char* const bundle = "no-such.bundle";
  auto options = sized<kgen_engine_options>();
  options.flags = KGEN_IGNORE_ENVIRONMENT;
  options.cache_dir = "off";
  options.compile = KGEN_COMPILE_DENY;
  options.bundles = &bundle;
  options.bundle_count = 1;
  options.log_level = KGEN_LOG_WARN;
  options.log_data = &log;
  options.log = [](void* data, std::int32_t level, const char* message) {
    static_cast<decltype(log)*>(data)->emplace_back(level, message);
  };
  engine = make_engine(options);
  open(KGEN_HOST);
  const kgen_operand x = upload({1, 2, 3});
  EXPECT_TRUE(gives(run(scale, {f32(2), x}, x), KGEN_UNAVAILABLE, "y = a * x"));
  EXPECT_EQ(counter(engine.get(), "denied"), 1U);
  EXPECT_THAT(log, ::testing::Contains(::testing::Pair(KGEN_LOG_WARN, HasSubstr(bundle))));

  kgen_engine* other = nullptr;
  options.compile = 4;
  EXPECT_TRUE(refused(kgen_engine_create(&options, &other), "`compile` is 4"));
}

TEST_F(CHost, ListsEveryCounter) {
  std::size_t index = 0;
  Counters().for_each([&](const char* name, std::uint64_t /*value*/) {
    EXPECT_STREQ(kgen_counter_name(index++), name);
    EXPECT_EQ(counter(engine.get(), name), 0U);
  });
  EXPECT_EQ(kgen_counter_name(index), nullptr);
  EXPECT_EQ(kgen_counter_name(SIZE_MAX), nullptr);
  std::uint64_t value = 0;
  EXPECT_TRUE(refused(kgen_engine_counter(engine.get(), "compiles", &value), "mean \"compiled\""));
}

TEST(CInspection, ShowsSourceAndPlan) {
  auto options = sized<kgen_operation_options>();
  options.preamble = "float twice(float v) { return 2 * v; }";
  const auto operation = make_operation("y = twice(x)", {"x"}, &options);
  std::string text;
  ASSERT_TRUE(ok(inspect(operation, "host", KGEN_INSPECT_SOURCE, text)));
  EXPECT_THAT(text, HasSubstr(options.preamble));
  ASSERT_TRUE(ok(inspect(operation, "host", KGEN_INSPECT_PLAN, text)));
  EXPECT_THAT(text, HasSubstr("flat"));
  ASSERT_TRUE(ok(inspect(operation, "host", KGEN_INSPECT_PLAN_JSON, text)));
  EXPECT_THAT(text, HasSubstr("\"key\""));
  EXPECT_TRUE(refused(inspect(operation, "host", 0, text), "`what` is 0"));
}

TEST(CInspection, ShowsWhatOptionsDoToThePtx) {
  const auto ptx_with = [](std::uint32_t flags, std::string& text) {
    const kgen_operation_options options{sizeof options, flags, nullptr};
    return inspect(make_operation("y = x * x + 1", {"x"}, &options), "sm_90", KGEN_INSPECT_PTX,
                   text);
  };
  std::string plain;
  if (gives(ptx_with(0, plain), KGEN_UNAVAILABLE, "NVRTC")) GTEST_SKIP() << "there is no NVRTC";
  EXPECT_THAT(plain, HasSubstr(".target sm_90"));
  EXPECT_THAT(plain, ::testing::Not(HasSubstr("fma.")));
  std::string text;
  ASSERT_TRUE(ok(ptx_with(KGEN_FAST_MATH, text)));
  EXPECT_THAT(text, HasSubstr("fma."));
  ASSERT_TRUE(ok(ptx_with(KGEN_EXACT, text)));
  EXPECT_NE(text, plain);
  EXPECT_THAT(text, ::testing::Not(HasSubstr("fma.")));
}

}  // namespace kgen::test
