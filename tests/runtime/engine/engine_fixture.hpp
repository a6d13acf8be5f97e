#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "codegen/kernels/family.hpp"
#include "codegen/manifest/manifest.hpp"
#include "kgen/error.hpp"
#include "runtime/engine/engine_core.hpp"
#include "support/json.hpp"
#include "tests/support/child.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::runtime {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

inline constexpr Target kHopper = Target::sm(90);

/// Takes no time, and makes a binary that tells what it was made from.
class FakeCompiler final : public Compiler {
 public:
  std::string identity() const override { return version; }
  std::string options(const codegen::Program& /*program*/) const override { return flags; }

  Image compile(const codegen::Program& program, Target target) override {
    if (version.empty() || broken) throw Unavailable("the fake compiler is missing");
    if (while_compiling) while_compiling();
    return {program.name, target, version, "ptx", binary_of(program, target)};
  }

  static std::string binary_of(const codegen::Program& program, Target target) {
    return target.name() + " code of " + program.source + std::string(200, '.');
  }

  std::string version = "fake 1";
  std::string flags = "-O3";
  bool broken = false;
  std::function<void()> while_compiling;
};

/// A manifest line as the engine meets it in a launch.
struct PlannedCall {
  explicit PlannedCall(const std::string& line)
      : call(*codegen::parse_manifest_line(line).call()),
        bound(call.bind_placeholders()),
        step({operation(), bound.operands()}) {}

  const codegen::Operation& operation() const { return codegen::Operation::of(call.operation); }
  codegen::Program program() const { return codegen::render(operation(), step.plan); }

  KernelLookup ask(EngineCore& engine, Target target = kHopper) const {
    return engine.kernel_for(request_for(step), target);
  }

  codegen::CallSpec call;
  codegen::OwnedOperands bound;
  codegen::Step step;
};

inline std::string line_for(const std::string& expression, const std::string& out = "f32[64]",
                            const std::string& in = "f32[64]") {
  return R"({"expr": )" + one_line(expression) + R"(, "out": ["y=)" + out + R"("], "in": ["x=)" +
         in + R"("]})";
}

inline KernelRequest numbered_request(int number) {
  const std::string text = std::to_string(number);
  return {{"kernel_" + text, "source " + text, "descriptor " + text},
          [text] { return "line " + text; }};
}

/// Each engine that `start` makes is as cold as that of a new process.
class EngineTest : public ::testing::Test {
 protected:
  EngineTest() {
    options_.ignore_environment = true;
    options_.cache_dir = cache_;
    options_.log = [this](LogLevel /*level*/, std::string_view text) { log_.emplace_back(text); };
  }

  std::unique_ptr<EngineCore> start() const {
    return std::make_unique<EngineCore>(options_, std::make_unique<FakeCompiler>(compiler_));
  }

  /// Asks for a kernel, checks that it is the right one, and says where it came from.
  static Origin ask(EngineCore& engine, int number, Target target = kHopper) {
    const KernelRequest request = numbered_request(number);
    const KernelLookup lookup = engine.kernel_for(request, target);
    if (lookup.image->binary != FakeCompiler::binary_of(request.program, lookup.image->target) ||
        !target.runs_binary_of(lookup.image->target)) {
      throw std::logic_error("the engine gave the wrong kernel");
    }
    return lookup.origin;
  }

  std::vector<std::string> entry_files() const { return test::files_in(cache_, ".kgen"); }

  test::Scratch scratch_;
  std::string cache_ = scratch_ / "home/cache";
  EngineOptions options_;
  FakeCompiler compiler_;
  std::vector<std::string> log_;
};

}  // namespace kgen::runtime
