#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kgen/kgen.h"
#include "tests/support/scratch.hpp"

namespace kgen::test {

/// Whether a call gave this code, and a message with this part. It frees the error.
inline ::testing::AssertionResult gives(kgen_error* error, int code, std::string_view part) {
  const int found = kgen_error_code(error);
  const std::string message = kgen_error_message(error);
  kgen_error_free(error);
  if (found == code && message.find(part) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "code " << found << ": " << message;
}

inline ::testing::AssertionResult ok(kgen_error* error) {
  return gives(error, KGEN_OK, "");
}

inline ::testing::AssertionResult refused(kgen_error* error, std::string_view part) {
  return gives(error, KGEN_INVALID_ARGUMENT, part);
}

template <class T>
T sized() {
  T object{};
  object.size = sizeof object;
  return object;
}

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// What `create(arguments..., &handle)` makes.
template <class Handle, class Create, class... Arguments>
Owned<Handle> make(void (*free)(Handle*), Create create, Arguments... arguments) {
  Handle* handle = nullptr;
  EXPECT_TRUE(ok(create(arguments..., &handle)));
  return {handle, free};
}

/// With the disk cache in the build tree, unless the options name another.
inline Owned<kgen_engine> make_engine(kgen_engine_options options = sized<kgen_engine_options>()) {
  const std::string cache = build_folder() / "test-cache";
  if (options.cache_dir == nullptr) options.cache_dir = cache.c_str();
  return make(kgen_engine_free, kgen_engine_create, &options);
}

inline Owned<kgen_operation> make_operation(const char* expression,
                                            const std::vector<const char*>& inputs,
                                            const kgen_operation_options* options = nullptr) {
  const char* const output = "y";
  return make(kgen_operation_free, kgen_operation_create, expression, inputs.data(), inputs.size(),
              &output, std::size_t{1}, options);
}

inline std::uint64_t counter(const kgen_engine* engine, const char* name) {
  std::uint64_t value = 0;
  EXPECT_TRUE(ok(kgen_engine_counter(engine, name, &value)));
  return value;
}

inline kgen_operand f32(float value) {
  return kgen_scalar(KGEN_F32, &value);
}

/// A context, and `y = a * x`. Without a GPU, a test on one is skipped, or fails if
/// KGEN_TEST_REQUIRE_GPU is set.
class HandleTest : public ::testing::Test {
 protected:
  void open(std::int32_t number) {
    std::int32_t gpus = 0;
    if (number != KGEN_HOST && ok(kgen_gpu_count(&gpus)) && gpus == 0) {
      ASSERT_EQ(std::getenv("KGEN_TEST_REQUIRE_GPU"), nullptr) << "there is no GPU";
      GTEST_SKIP() << "there is no GPU";
    }
    device = number;
    context = make(kgen_context_free, kgen_context_create, engine.get(), device, nullptr);
    ASSERT_NE(context, nullptr);
  }

  /// A view of the values on the device, which lasts as long as the test.
  kgen_operand upload(const std::vector<float>& values) {
    const std::size_t bytes = values.size() * sizeof(float);
    buffers.push_back(
        make(kgen_buffer_free, kgen_buffer_create, context.get(), bytes, KGEN_MEMORY_DEFAULT));
    void* const data = kgen_buffer_data(buffers.back().get());
    EXPECT_TRUE(ok(kgen_copy_bytes(context.get(), data, values.data(), bytes)));
    const auto count = static_cast<std::int64_t>(values.size());
    return kgen_view(data, device, KGEN_F32, 1, &count, nullptr);
  }

  std::vector<float> download(const kgen_operand& view) const {
    std::vector<float> values(view.shape[0]);
    EXPECT_TRUE(ok(kgen_copy_bytes(context.get(), values.data(),
                                   reinterpret_cast<const void*>(view.address),
                                   values.size() * sizeof(float))));
    return values;
  }

  kgen_error* run(const Owned<kgen_operation>& operation, const std::vector<kgen_operand>& inputs,
                  const kgen_operand& output) const {
    return kgen_run(context.get(), operation.get(), inputs.data(), inputs.size(), &output, 1);
  }

  Owned<kgen_prepared> prepare(const std::vector<kgen_operand>& inputs,
                               const kgen_operand& output) const {
    return make(kgen_prepared_free, kgen_prepare, context.get(), scale.get(), inputs.data(),
                inputs.size(), &output, std::size_t{1});
  }

  std::int32_t device = KGEN_HOST;
  Owned<kgen_engine> engine = make_engine();
  Owned<kgen_context> context{nullptr, kgen_context_free};
  Owned<kgen_operation> scale = make_operation("y = a * x", {"a", "x"});
  std::vector<Owned<kgen_buffer>> buffers;
};

class CHost : public HandleTest {
 protected:
  void SetUp() override { open(KGEN_HOST); }
};

class CGpu : public HandleTest {
 protected:
  void SetUp() override { open(0); }
};

class CDevice : public HandleTest, public ::testing::WithParamInterface<std::int32_t> {
 protected:
  void SetUp() override { open(GetParam()); }
};

}  // namespace kgen::test
