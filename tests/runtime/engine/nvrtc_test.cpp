#include "runtime/cuda/nvrtc/nvrtc.hpp"

#include <sys/resource.h>

#include <filesystem>

#include "codegen/ops/builtins.hpp"
#include "codegen/types/dtype.hpp"
#include "runtime/cuda/nvrtc/guard.hpp"
#include "runtime/cuda/nvrtc/search.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/support/throws.hpp"

// NVRTC 12.0 leaks. A program that kgen failed to destroy would still show with NVRTC 13.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libnvrtc.so.12";
}

namespace kgen::runtime {
namespace {

namespace fs = std::filesystem;

/// Runs on the NVRTC that kgen finds, on a late NVRTC 12, and on 12.0.
class WithNvrtc : public EngineTest, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    const char* variable =
        GetParam() == std::string_view("oldest") ? "KGEN_TEST_OLDEST_NVRTC" : "KGEN_TEST_NVRTC12";
    const char* twelve = std::getenv(variable);
    if (GetParam() == std::string_view("found")) {
      options_.nvrtc = find_nvrtc("").path;
    } else if (twelve != nullptr) {
      options_.nvrtc = twelve;
    } else {
      GTEST_SKIP() << variable << " is not set";
    }
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // Death tests then run in a fresh process.
  }

  KernelLookup compile(const std::string& line, Target target = kHopper) const {
    EngineCore engine(options_);
    return PlannedCall(line).ask(engine, target);
  }

  std::string error_of(const std::string& line, Target target = kHopper) const {
    try {
      compile(line, target);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  /// For the end of a death test, which runs no destructors.
  [[noreturn]] void exit_with(bool success) const {
    fs::remove_all(scratch_.path());
    std::exit(success ? 0 : 1);
  }

  static bool is_loaded(const std::string& library) {
    return test::read_file("/proc/self/maps").find(library) != std::string::npos;
  }

  const std::string line_ = line_for("y = 2 * x", "bf16[64]", "f16[64]");
};

INSTANTIATE_TEST_SUITE_P(Versions, WithNvrtc, ::testing::Values("found", "twelve", "oldest"),
                         [](const auto& version) { return version.param; });

TEST_P(WithNvrtc, GivesPtxAndACubin) {
  const auto image = compile(line_).image;
  EXPECT_THAT(image->ptx, AllOf(HasSubstr(".target sm_90"), HasSubstr(".entry " + image->name)));
  EXPECT_EQ(image->ptx.find('\0'), std::string::npos);
  EXPECT_THAT(image->binary, ::testing::StartsWith("\177ELF"));
  EXPECT_THAT(image->compiler, ::testing::MatchesRegex("NVRTC 1[23]\\.[0-9]+\\.[0-9]+"));
  EXPECT_THAT(image->resources, HasSubstr("registers"));
}

TEST_P(WithNvrtc, GivesANewerGpuPtxAndNamesBothForAnOlderOne) {
  const NvrtcInfo nvrtc = describe_nvrtc(*options_.nvrtc);
  const Target newest = nvrtc.targets.back();
  const Target future = Target::sm(newest.number() + 30);
  const auto image = compile(line_, future).image;
  EXPECT_THAT(image->binary, IsEmpty());
  EXPECT_EQ(image->target, newest);
  EXPECT_THAT(image->ptx, HasSubstr(".target " + newest.name() + "\n"));
  EXPECT_EQ(compile(line_, future).origin, Origin::Disk);

  EXPECT_THAT(error_of(line_, Target::sm(30)),
              AllOf(HasSubstr("sm_30"), HasSubstr(nvrtc.targets.front().name())));
}

TEST_P(WithNvrtc, CompilesEveryDtypeAndBuiltInWithNoHeaders) {
  std::string expression;
  std::string inputs;
  std::string outputs;
  const auto add = [&](std::string_view dtype, const std::string& name, const std::string& value) {
    outputs += fmt::format(R"({}"y_{}={}[]")", outputs.empty() ? "" : ", ", name, dtype);
    expression += fmt::format("y_{} = {};\n", name, value);
  };
  for (const codegen::DtypeInfo& dtype : codegen::kDtypes) {
    inputs += fmt::format(R"({0}"x_{1}={1}[]")", inputs.empty() ? "" : ", ", dtype.name);
    add(dtype.name, std::string(dtype.name), fmt::format("x_{} + x_f32", dtype.name));
  }
  expression += "float sum = 0;\n";
  for (const codegen::Builtin& builtin : codegen::builtins()) {
    const bool integral = builtin.accepts == codegen::DtypeSet::Integer ||
                          builtin.accepts == codegen::DtypeSet::IntegerOrBool;
    if (builtin.rule == codegen::ResultRule::Same && !integral)
      continue;  // Copies are no functions.
    std::string arguments;
    for (std::size_t i = 0; i < builtin.input_names().size(); ++i) {
      arguments += fmt::format("{}x_{}", i > 0 ? ", " : "", integral ? "i32" : "f16");
    }
    expression += fmt::format("sum += {}({});\n", builtin.name, arguments);
  }
  add("f32", "sum", "sum");
  const std::string line = fmt::format(R"({{"expr": {}, "out": [{}], "in": [{}]}})",
                                       one_line(expression), outputs, inputs);
  const std::vector<Target> targets = describe_nvrtc(*options_.nvrtc).targets;
  for (const Target target : {targets.front(), targets.back()}) {
    EXPECT_THAT(compile(line, target).image->binary, Not(IsEmpty()));
  }
}

TEST_P(WithNvrtc, CompilesALongRowWithAndWithoutClusters) {
  const std::string line =
      R"({"expr": "y = reduce(x, 0, [](float a, float b) { return a + b; }) + amax(x) - x", )"
      R"("axes": [1], "out": ["y=f32[2,40000]"], "in": ["x=f32[2,40000]"]})";
  for (const Target target : {Target::sm(80), kHopper}) {
    const auto image = compile(line, target).image;
    EXPECT_THAT(image->binary, Not(IsEmpty()));
    EXPECT_EQ(image->ptx.find("barrier.cluster") != std::string::npos, target == kHopper);
  }
}

TEST_P(WithNvrtc, ConvertsFp8OnAda) {
  const std::string line = line_for("y = cast<f8e5m2>(x)", "f8e4m3[64]", "f8e4m3[64]");
  const auto image = compile(line, Target::sm(89)).image;
  EXPECT_THAT(image->binary, Not(IsEmpty()));
  const bool has_instruction = !image->compiler.starts_with("NVRTC 12.0.");
  EXPECT_EQ(image->ptx.find("cvt.rn.satfinite.e4m3x2") != std::string::npos, has_instruction);
}

TEST_P(WithNvrtc, NamesTheLimitOnArgumentsIfItHasOne) {
  const codegen::Program program{
      "kernel", "struct Big { char bytes[5000]; };\nextern \"C\" __global__ void kernel(Big) {}",
      ""};
  const auto build = [&] {
    return make_nvrtc_compiler(*options_.nvrtc)->compile(program, kHopper);
  };
  if (describe_nvrtc(*options_.nvrtc).version == "12.0") {
    EXPECT_THAT(build, test::throws_with<CompileError>("set KGEN_NVRTC to version 12.1 or later"));
  } else {
    EXPECT_THAT(build().binary, Not(IsEmpty()));
  }
}

TEST_P(WithNvrtc, CompilesTheStandardNamesAndRefusesBarriers) {
  const std::string expression =
      "#include <complex>\n"
      "std::complex<float> z(std::move(x), CUDART_PI_F); cuComplex w = cuConjf(thrust::exp(z));"
      "const float2 v = make_float2(w.x + z.imag(), FLT_MAX / std::numeric_limits<int>::max());"
      "y = cast_stochastic<bf16>(normal(1, index) + erfinv(v.x) + j0(v.y), u32(bits_of<f16>(x)))";
  EXPECT_THAT(compile(line_for(expression)).image->binary, Not(IsEmpty()));
  EXPECT_THAT(error_of(line_for("y = __shfl_sync(~0u, x, 0)")),
              HasSubstr("__shfl_sync is not allowed"));
  EXPECT_THAT(error_of(line_for("::__syncthreads(); y = x")),
              HasSubstr("__syncthreads is not allowed"));
  EXPECT_THAT(error_of(line_for("#include <vector>\ny = x")), HasSubstr("header is not available"));
}

TEST_P(WithNvrtc, ErrorsPointIntoTheUsersText) {
  EXPECT_THAT(error_of(line_for("float t = x;\n  y = t * nope")),
              AllOf(HasSubstr("expression:2"), HasSubstr("nope"), HasSubstr("  y = t * nope"),
                    Not(HasSubstr("kgen"))));
  EXPECT_THAT(error_of(line_for("if (x > 0) { y = x")), HasSubstr("expression:1: error: "));
  const auto with_preamble = [](const std::string& preamble) {
    return line_for("y = f(x)").insert(1, R"("preamble": )" + one_line(preamble) + ",");
  };
  EXPECT_THAT(error_of(with_preamble("float f(float v) {\n  return w;\n}")),
              HasSubstr("preamble:2"));
  EXPECT_THAT(error_of(with_preamble("float f(float v) {\n  return v;")), HasSubstr("preamble:2"));
  EXPECT_THAT([&] { EngineCore(options_).kernel_for(request_for({"\n\nint a = b;"}), kHopper); },
              test::throws_with<CompileError>("source:3"));
  EXPECT_THAT(entry_files(), IsEmpty());
}

TEST_P(WithNvrtc, SurvivesADeeplyNestedExpression) {
  const std::string deep = "y = " + std::string(3000, '(') + "x" + std::string(3000, ')');
  EXPECT_THAT(compile(line_for(deep)).image->binary, Not(IsEmpty()));
}

void ignore_signal(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {}

TEST_P(WithNvrtc, LeavesTheProcessAsItWas) {
  const auto is_untouched_by_compiles = [&] {
    struct sigaction action {};
    action.sa_sigaction = ignore_signal;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGXFSZ, &action, nullptr);
    std::signal(SIGTERM, SIG_DFL);
    rlimit before{};
    getrlimit(RLIMIT_STACK, &before);

    Engine(options_).compile_ahead({line_, line_for("y = x")}, "sm_90").wait();
    compile(line_for("y = -x"));
    rlimit after{};
    getrlimit(RLIMIT_STACK, &after);
    bool untouched = after.rlim_cur == before.rlim_cur && !is_loaded("libcuda.so");
    for (const int signal : {SIGINT, SIGXFSZ}) {
      sigaction(signal, nullptr, &action);
      untouched &= action.sa_sigaction == ignore_signal && (action.sa_flags & SA_SIGINFO) != 0;
    }
    return untouched && std::signal(SIGTERM, SIG_DFL) == SIG_DFL;
  };
  EXPECT_EXIT(exit_with(is_untouched_by_compiles()), ::testing::ExitedWithCode(0), "");
}

TEST_P(WithNvrtc, IsNotOpenedByAHit) {
  const auto hits_without_it = [&] {
    test::Child([&] { return static_cast<int>(compile(line_).origin); }).wait();
    return compile(line_).origin == Origin::Disk && !is_loaded("libnvrtc");
  };
  EXPECT_EXIT(exit_with(hits_without_it()), ::testing::ExitedWithCode(0), "");
}

TEST_P(WithNvrtc, TheProcessMayExitWhileItCompilesAhead) {
  options_.cache_dir = "off";
  options_.log = nullptr;
  std::vector<std::string> calls(20);
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = line_for(fmt::format("y = x + {}", i));
  for (const int milliseconds : {0, 20, 40, 80, 160}) {
    const auto exit_midway = [&] {
      static const Engine engine(options_);
      engine.compile_ahead(calls, "sm_90");
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      exit_with(true);
    };
    EXPECT_EXIT(exit_midway(), ::testing::ExitedWithCode(0), "^$") << milliseconds;
  }
}

TEST_P(WithNvrtc, FindsItsBuiltinsBesideItOrNamesThem) {
  const auto works_only_with_builtins = [&] {
    const fs::path original = *options_.nvrtc;
    options_.nvrtc = scratch_ / "libnvrtc.so";
    fs::copy_file(original, *options_.nvrtc);
    // The loader may know the toolkit's own builtins, and then they cannot be left out.
    const std::string error = error_of(line_);
    const bool named = error == "no error" || (error.find("libnvrtc-builtins.so") != error.npos &&
                                               error.find("Its log: nvrtc") != error.npos);
    for (const auto& file : fs::directory_iterator(original.parent_path())) {
      if (file.path().filename().string().starts_with("libnvrtc-builtins.so.")) {
        fs::copy_file(file, scratch_ / file.path().filename().string());
      }
    }
    return named && compile(line_for("y = x")).origin == Origin::Compiled;
  };
  const test::ScopedVariable no_search_path("LD_LIBRARY_PATH", nullptr);
  EXPECT_EXIT(exit_with(works_only_with_builtins()), ::testing::ExitedWithCode(0), "");
}

TEST_P(WithNvrtc, AWarmCacheServesWhenItIsMissingOrBroken) {
  compile(line_);
  test::write_file(scratch_ / "broken.so", "not a library");
  for (const std::string& path : {scratch_ / "missing.so", scratch_ / "broken.so"}) {
    options_.nvrtc = path;
    EXPECT_EQ(compile(line_).origin, Origin::Disk);
    EXPECT_THAT(error_of(line_for("y = x")), AllOf(HasSubstr(path), HasSubstr("KGEN_NVRTC")));
  }
}

TEST(NvrtcGuard, AChildForkedDuringACompileGetsAnErrorAndNoHang) {
  const auto compile_in_a_child = [] {
    try {
      run_guarded([] {});
      return 0;
    } catch (const Unavailable& error) {
      return std::string_view(error.what()).find("forked") != std::string_view::npos ? 1 : 2;
    }
  };
  test::SharedCount step;
  std::thread compiling([&] {
    run_guarded([&] {
      step.add();
      step.wait_for(2);
    });
  });
  step.wait_for(1);
  EXPECT_EQ(test::Child(compile_in_a_child).wait(), 1);
  step.add();
  compiling.join();
  EXPECT_EQ(test::Child(compile_in_a_child).wait(), 0);
}

TEST(NvrtcSearch, LooksInToolkitsAndTellsBuildsApart) {
  const test::Scratch toolkit;
  fs::create_directory(toolkit / "lib");
  test::write_file(toolkit / "lib/libnvrtc.so.12", "one build");
  test::write_file(toolkit / "copy", "one build");
  test::write_file(toolkit / "other", "two build");
  const test::ScopedVariable home("CUDA_HOME", toolkit.path().c_str());
  EXPECT_EQ(find_nvrtc("").path, toolkit / "lib/libnvrtc.so.12");
  EXPECT_EQ(find_nvrtc(toolkit / "lib").path, toolkit / "lib/libnvrtc.so.12");
  EXPECT_EQ(find_nvrtc("").identity, find_nvrtc(toolkit / "copy").identity);
  EXPECT_NE(find_nvrtc("").identity, find_nvrtc(toolkit / "other").identity);
}

}  // namespace
}  // namespace kgen::runtime
