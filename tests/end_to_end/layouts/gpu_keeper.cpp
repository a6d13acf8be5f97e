// Starting a GPU's primary context takes longer than most tests, so one is held for the whole run.
#include "tests/support/devices.hpp"

namespace kgen::test {
namespace {

class GpuKeeper : public ::testing::Environment {
  void SetUp() override {
    if (!gpus().empty()) context_.emplace(shared_engine(), Device::cuda(0));
  }
  void TearDown() override { context_.reset(); }

  std::optional<Context> context_;
};

[[maybe_unused]] const auto* const kKeeper = ::testing::AddGlobalTestEnvironment(new GpuKeeper);

}  // namespace
}  // namespace kgen::test
