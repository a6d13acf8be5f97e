#include <clocale>
#include <locale>
#include <map>
#include <new>

#include "codegen/emit/embedded.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/support/comma_locale.hpp"
#include "tests/support/throws.hpp"

namespace kgen::runtime {
namespace {

using Keys = EngineTest;

TEST_F(Keys, EachChangeToTheCompilerMissesAndRevertingItHits) {
  ask(*start(), 1);
  for (std::string* setting : {&compiler_.version, &compiler_.flags}) {
    const std::string original = std::exchange(*setting, "other");
    const auto engine = start();
    EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
    EXPECT_EQ(engine->counters().read().missed_other_compiler, setting == &compiler_.version);
    EXPECT_EQ(ask(*start(), 1), Origin::Disk);
    *setting = original;
    EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  }
}

TEST_F(Keys, CoverTheTemplatesAndThePrelude) {
  const codegen::Program program = PlannedCall(line_for("y = gelu(x)", "f16[64]")).program();
  EXPECT_THAT(program.source, HasSubstr(std::string(codegen::template_text("base.cuh"))));
  // The kernel's name is made from the descriptor, and so is all of the source that it leaves out.
  std::string source = program.source;
  source.erase(source.find(program.name), program.name.size());
  EXPECT_THAT(start()->key_of(program, kHopper).descriptor,
              HasSubstr(Digest::of(codegen::without_comments(source)).hex()));
}

TEST_F(Keys, LeaveCommentsOut) {
  EXPECT_EQ(codegen::without_comments(
                "// A.\n\n  f(/*a=*/1, /*b=*/2);  // B.\n#line 7 \"kgen\"\n/* open\n"),
            "f(1, 2);\n/* open\n");
  // But a user's own comments are part of the operation, whatever they look like.
  const auto key = [](const char* text) {
    return PlannedCall(line_for(text)).program().descriptor;
  };
  EXPECT_NE(key("y = sizeof \"//a\""), key("y = sizeof \"//ab\""));
}

TEST_F(Keys, AMachineWithNoWorkingCompilerTakesAnyVersion) {
  ask(*start(), 1);
  compiler_.version = "fake 2";
  compiler_.broken = true;
  EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  compiler_.version = "";
  EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  EXPECT_THAT([&] { ask(*start(), 2); }, test::throws_with<Unavailable>("is missing"));
}

TEST_F(Keys, EachDeviceGetsCodeThatItCanLoad) {
  for (const int number : {90, 75, 86, 80}) {
    EXPECT_EQ(ask(*start(), 1, Target::sm(number)), Origin::Compiled);
  }
  for (const int number : {90, 75, 86, 80, 89}) {
    EXPECT_EQ(ask(*start(), 1, Target::sm(number)), Origin::Disk);
  }
  EXPECT_THAT(entry_files(), SizeIs(4));
  EXPECT_EQ(start()->build(numbered_request(1), Target::sm(89)).image->target, Target::sm(89));
}

TEST_F(Keys, DifferWheneverTheSourceOrTheFlagsDo) {
  std::vector<std::string> lines;
  for (const char* options :
       {"", R"(, "exact": true)", R"(, "fast_math": true)", R"(, "preamble": "int unused;")"}) {
    for (const char* operands : {
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]")",
             R"("y=i32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]")",
             R"("y=f32[8,64]"], "in": ["a=i32[8,64]", "b=f32[8,64]")",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=i32[8,64]")",
             R"("y=f32[8,64]"], "in": ["b=f32[8,64]", "a=f32[8,64]")",
             R"("y=f32[8,64]", "z=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]")",
             R"x("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32(1)")x",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[64]")",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]+1")",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]:[1,8]")",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]:[64,-1]+63")",
             R"("y=f32[8,64]"], "in": ["a=f32[8,64]", "b=f32[8,64]:[4294967296,1]")",
             R"("y=f32[2,4,64]"], "in": ["a=f32[2,4,64]", "b=f32[4,1]")",
             R"("y=f32[1,23]"], "in": ["a=f32[1,23]", "b=f32[23]")",
             R"("y=f32[12,3]"], "in": ["a=f32[12,3]", "b=f32[3]")",
         }) {
      lines.push_back(fmt::format(R"({{"expr": "y = a - b", "out": [{}]{}}})", operands, options));
    }
  }
  const auto engine = std::make_unique<EngineCore>(options_);
  std::map<std::string, std::string> code_by_key;
  for (const std::string& line : lines) {
    const codegen::Program program = PlannedCall(line).program();
    const std::string code = program.source + (program.fast_math ? "fast" : "");
    const auto known =
        code_by_key.emplace(engine->key_of(program, kHopper).digest.hex(), code).first;
    EXPECT_TRUE(known->second == code) << line;
  }
  EXPECT_GT(code_by_key.size(), 50);
}

TEST_F(Keys, EqualAKeptValue) {
  // Caches and bundles in the field miss if this changes.
  const codegen::Program program =
      request_for(codegen::UserSource{"__global__ void mine() {}"}).program;
  EXPECT_EQ(EngineCore(options_).key_of(program, kHopper).digest.hex(),
            "efbf04404f9de59b26ab3a82e2d03aa1");
}

TEST_F(Keys, DoNotDependOnPaddingBytes) {
  const PlannedCall call(line_for("y = x", "f32[64,96]", "f16[64,96]:[1,64]"));
  const auto engine = start();
  for (const int filler : {0x00, 0xff}) {
    alignas(codegen::Plan) std::array<std::byte, sizeof(codegen::Plan)> storage{};
    storage.fill(static_cast<std::byte>(filler));
    const auto* plan = new (storage.data()) codegen::Plan(codegen::make_plan(call.step.call));
    EXPECT_EQ(engine->key_of(codegen::render(call.operation(), *plan), kHopper).digest.hex(),
              engine->key_of(call.program(), kHopper).digest.hex());
  }
}

TEST_F(Keys, DoNotDependOnTheLocaleWhichACompileLeavesAlone) {
  const std::string line = R"x({"expr": "y = 1.5f * a * x", "out": ["y=f32[4]"], "exact": true,
                                "in": ["a=f32(2.5)", "x=f32[4]:[1234567]"]})x";
  const codegen::Program plain = PlannedCall(line).program();
  const std::string key = EngineCore(options_).key_of(plain, kHopper).digest.hex();

  const test::CommaLocale locale;
  const std::string c_locale = std::setlocale(LC_ALL, nullptr);

  const PlannedCall call(line);
  EngineCore engine(options_);
  EXPECT_EQ(call.call.inputs[0].scalar->bits(), Scalar(2.5F).bits());
  EXPECT_EQ(call.program().source, plain.source);
  EXPECT_EQ(engine.key_of(call.program(), kHopper).digest.hex(), key);
  EXPECT_THAT(call.ask(engine).image->ptx, HasSubstr("0f3FC00000"));
  EXPECT_EQ(std::setlocale(LC_ALL, nullptr), c_locale);
  if (!test::CommaLocale::is_in_force()) GTEST_SKIP() << "only C++ had a comma locale";
}

}  // namespace
}  // namespace kgen::runtime
