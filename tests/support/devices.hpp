// Fixtures that run a test on the host device and, where there is one, on a GPU:
//
//     class Copy : public kgen::test::DeviceTest {};
//     KGEN_ON_EACH_DEVICE(Copy);
//     TEST_P(Copy, Transposes) { context().copy(...); }
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "kgen/kgen.hpp"
#include "tests/support/scratch.hpp"

namespace kgen {

inline std::ostream& operator<<(std::ostream& out, Device device) {
  return out << (device.is_cuda() ? "cuda" + std::to_string(device.ordinal()) : "host");
}

}  // namespace kgen

namespace kgen::test {

using Ints = std::vector<std::int32_t>;

inline Ints counting(std::size_t size, std::int32_t first = 0) {
  Ints values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// One engine for a whole test program. Its disk cache lies in the build tree.
inline Engine& shared_engine() {
  static Engine engine({.cache_dir = build_folder() / "test-cache"});
  return engine;
}

/// A context on a device that may be missing. The test is then skipped, or fails if
/// KGEN_TEST_REQUIRE_GPU is set.
class ContextTest : public ::testing::Test {
 protected:
  void open(Device device) {
    if (device.is_cuda() && gpus().empty()) {
      ASSERT_EQ(std::getenv("KGEN_TEST_REQUIRE_GPU"), nullptr) << "there is no GPU";
      GTEST_SKIP() << "there is no GPU";
    }
    context_.emplace(shared_engine(), device);
  }

  Context& context() { return context_.value(); }
  Device device() { return context().device(); }

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    Buffer buffer = context().allocate(values.size() * sizeof(T));
    buffer.upload(values.data(), buffer.size());
    return buffer;
  }

  template <class T>
  static std::vector<T> download(const Buffer& buffer) {
    std::vector<T> values(buffer.size() / sizeof(T));
    buffer.download(values.data(), values.size() * sizeof(T));
    return values;
  }

 private:
  std::optional<Context> context_;
};

class DeviceTest : public ContextTest, public ::testing::WithParamInterface<Device> {
 protected:
  void SetUp() override { open(GetParam()); }
};

/// For what only a GPU can do.
class GpuTest : public ContextTest {
 protected:
  void SetUp() override { open(Device::cuda(0)); }
};

}  // namespace kgen::test

/// Names the instances `Devices/Suite.Test/host` and `Devices/Suite.Test/cuda0`.
#define KGEN_ON_EACH_DEVICE(suite)                                                             \
  INSTANTIATE_TEST_SUITE_P(Devices, suite,                                                     \
                           ::testing::Values(::kgen::Device::host(), ::kgen::Device::cuda(0)), \
                           ::testing::PrintToStringParamName())
