#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <future>

#include "kgen/kgen.hpp"
#include "runtime/engine/engine_core.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/fake_driver/machine.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {

/// Makes the fake driver's images at once. A caller's own source stands for its PTX.
struct FakeCompiler final : runtime::Compiler {
  std::string identity() const override { return "fake"; }
  std::string options(const codegen::Program& /*program*/) const override { return ""; }

  runtime::Image compile(const codegen::Program& program, runtime::Target wanted) override {
    if (before) before(program);
    const runtime::Target target = std::min(wanted, newest);
    const std::string& body = program.name.empty() ? program.source : program.name;
    runtime::Image image;
    image.name = program.name;
    image.target = target;
    image.compiler = "NVRTC " + runtime::cuda::format_version(version);
    image.ptx = fmt::format("ptx {} {}\n{}", target.number(), version, body);
    if (assembles && wanted.runs_binary_of(target)) {
      image.binary = fmt::format("cubin {} {}\n{}", target.number(), version, body);
    }
    return image;
  }

  int version = fake::kDriverVersion;
  bool assembles = true;
  runtime::Target newest = runtime::Target::sm(120);
  std::function<void(const codegen::Program&)> before{};
};

/// With the options as given, and the fake compiler.
inline Engine engine_with(const EngineOptions& options, const FakeCompiler& compiler = {}) {
  Engine engine(options);
  const_cast<std::shared_ptr<runtime::EngineCore>&>(runtime::EngineCore::of(engine)) =
      std::make_shared<runtime::EngineCore>(options, std::make_unique<FakeCompiler>(compiler));
  return engine;
}

/// Silent unless it has a log, and with no disk cache unless it is given one.
inline Engine fake_engine(EngineOptions options = {}, const FakeCompiler& compiler = {}) {
  options.ignore_environment = true;
  if (!options.log) options.log_level = LogLevel::Off;
  if (!options.cache_dir) options.cache_dir = "off";
  return engine_with(options, compiler);
}

/// Holds up the compile of `y = x + 999` until it is resumed.
class PausedCompile {
 public:
  static constexpr int kNumber = 999;

  FakeCompiler compiler() {
    FakeCompiler paused;
    paused.before = [this](const codegen::Program& program) {
      if (program.source.find("x + 999") == std::string::npos) return;
      reached_.set_value();
      resumed_.get_future().wait();
    };
    return paused;
  }
  void wait_until_reached() { reached_.get_future().wait(); }
  void resume() { resumed_.set_value(); }

 private:
  std::promise<void> reached_;
  std::promise<void> resumed_;
};

/// Another kernel for each number.
inline Elementwise numbered(int number) {
  return {fmt::format("y = x + {}", number), {"x"}, {"y"}};
}

/// A view with no memory behind it, which is all that a fake kernel needs.
inline View somewhere(const Context& context, std::int64_t size = 256) {
  alignas(256) static char origin = 0;
  return {&origin, Dtype::F32, {size}, context.device()};
}

inline void run_numbered(const Context& context, int number) {
  context.run(numbered(number), {somewhere(context)}, {somewhere(context)});
}

/// Every test also checks that the driver's rules were kept, and that nothing was left behind.
class FakeDriverTest : public ::testing::Test {
 protected:
  void SetUp() override {
    machine.restart();
    live_before_ = machine.live();
  }

  void TearDown() override {
    machine.finish_all_work();
    EXPECT_THAT(machine.violations(), ::testing::IsEmpty());
    EXPECT_EQ(machine.live(), live_before_);
    std::filesystem::remove_all(folder);
  }

  fake::Machine& machine = fake::Machine::install();
  const std::string folder =
      std::filesystem::temp_directory_path() / fmt::format("kgen-fake-driver-{}", getpid());

 private:
  std::size_t live_before_ = 0;
};

}  // namespace kgen::test
