// Calls, contexts, memory and the caller's own kernels.
#include <pthread.h>

#include <array>
#include <functional>

#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {

using ::testing::ElementsAre;

INSTANTIATE_TEST_SUITE_P(Devices, CDevice, ::testing::Values(KGEN_HOST, 0),
                         [](const auto& test) { return test.param == 0 ? "cuda0" : "host"; });

TEST_P(CDevice, RunsAnExpressionOnAReversedView) {
  kgen_operand x = upload({1, 2, 3});
  x.address += 2 * sizeof(float);
  x.strides[0] = -1;
  x.flags = KGEN_READ_ONLY;
  const kgen_operand y = upload({0, 0, 0});
  ASSERT_TRUE(ok(run(scale, {f32(2), x}, y)));
  EXPECT_THAT(download(y), ElementsAre(6, 4, 2));
}

TEST_P(CDevice, RunsABuiltin) {
  const auto maximum = make(kgen_operation_free, kgen_operation_builtin, "maximum", nullptr);
  const kgen_operand x = upload({1, 5, 3});
  ASSERT_TRUE(ok(run(maximum, {x, f32(2)}, x)));
  EXPECT_THAT(download(x), ElementsAre(2, 5, 3));
}

TEST_P(CDevice, ReducesOverAxes) {
  const auto centre = make_operation("y = x - mean(x)", {"x"});
  const std::int32_t last = -1;
  const kgen_operand x = upload({1, 5, 3});
  EXPECT_TRUE(refused(run(centre, {x}, x), "needs axes"));
  const auto rows =
      make(kgen_operation_free, kgen_operation_over, centre.get(), &last, std::size_t{1});
  ASSERT_TRUE(ok(run(rows, {x}, x)));
  EXPECT_THAT(download(x), ElementsAre(-2, 2, 0));

  kgen_operation* none = nullptr;
  EXPECT_TRUE(refused(kgen_operation_over(centre.get(), nullptr, 1, &none), "`axes` is null"));
  EXPECT_TRUE(refused(kgen_operation_over(centre.get(), nullptr, 0, &none), "needs axes"));
  EXPECT_TRUE(refused(kgen_operation_over(scale.get(), &last, 1, &none), "has no reduction"));
}

TEST_P(CDevice, CopiesToOrdinaryHostMemoryWithACast) {
  const kgen_operand x = upload({1.5, -2.5, 300});
  std::array<std::int8_t, 3> y{};
  const kgen_operand target = kgen_view(y.data(), KGEN_HOST, KGEN_I8, 1, x.shape, nullptr);
  ASSERT_TRUE(ok(kgen_copy(context.get(), &target, &x)));
  EXPECT_THAT(y, ElementsAre(1, -2, 127));
}

TEST_P(CDevice, PreparesWithoutMemoryAndRunsOnAny) {
  const std::int64_t count = 3;
  const kgen_operand layout = kgen_view(nullptr, device, KGEN_F32, 1, &count, nullptr);
  const auto prepared = prepare({f32(0), layout}, layout);
  const auto launch = [&](const kgen_operand& a, const kgen_operand& x, const kgen_operand& y) {
    const std::array inputs{a, x};
    return kgen_run_prepared(context.get(), prepared.get(), inputs.data(), 2, &y, 1);
  };
  const kgen_operand x = upload({1, 2, 3});
  kgen_operand y = upload({0, 0, 0});
  ASSERT_TRUE(ok(launch(f32(2), x, y)));
  ASSERT_TRUE(ok(launch(f32(5), y, x)));
  EXPECT_THAT(download(x), ElementsAre(10, 20, 30));

  EXPECT_TRUE(refused(launch(x, x, y), "prepared as a scalar"));
  EXPECT_TRUE(refused(launch(f32(1), x, f32(1)), "a scalar stands where a view is needed"));
  y.flags = KGEN_READ_ONLY;
  EXPECT_TRUE(refused(launch(f32(1), x, y), "read-only"));
  EXPECT_THAT(download(y), ElementsAre(2, 4, 6));
}

TEST_P(CDevice, GivesEachKindOfErrorItsCodeAndStaysUsable) {
  const kgen_operand x = upload({1, -2, 3});
  const kgen_operand y = upload({0, 0, 0});
  EXPECT_TRUE(refused(run(scale, {f32(2), upload({1, 2})}, y), "broadcast"));
  EXPECT_TRUE(
      gives(run(make_operation("y = x + oops", {"x"}), {x}, y), KGEN_COMPILE_ERROR, "oops"));

  kgen_context* absent = context.get();
  EXPECT_TRUE(
      gives(kgen_context_create(engine.get(), 999, nullptr, &absent), KGEN_UNAVAILABLE, ""));
  EXPECT_EQ(absent, nullptr);

  kgen_buffer* huge = nullptr;
  EXPECT_TRUE(gives(kgen_buffer_create(context.get(), std::size_t{1} << 60, 0, &huge),
                    KGEN_OUT_OF_MEMORY, ""));

  ASSERT_TRUE(ok(run(make_operation("kgen_check(x > 0); y = x", {"x"}), {x}, y)));
  EXPECT_TRUE(gives(kgen_synchronize(context.get()), KGEN_CHECK_FAILED, "x > 0"));
  EXPECT_TRUE(ok(kgen_synchronize(context.get())));
  EXPECT_THAT(download(y), ElementsAre(1, 0, 3));
}

TEST_P(CDevice, APreparedCallRefusesAnotherLayout) {
  const std::array<std::int64_t, 2> shape{1, 3};
  kgen_operand x = upload({1, 2, 3, 4, 5, 6});
  const kgen_operand all = x;
  x = kgen_view(reinterpret_cast<void*>(x.address), device, KGEN_F32, 2, shape.data(), nullptr);
  const auto prepared = prepare({f32(0), x}, x);
  const auto launch = [&](const kgen_operand& input, const kgen_operand& output) {
    const std::array inputs{f32(2), input};
    return kgen_run_prepared(context.get(), prepared.get(), inputs.data(), 2, &output, 1);
  };

  std::vector<kgen_operand> others(6, x);
  others[0].shape[1] = 2;
  others[1].strides[1] = 2;
  others[2].rank = 1;
  others[3].dtype = KGEN_F16;
  others[4].device = 7;
  others[5].memory = KGEN_MEMORY_MANAGED;
  for (const kgen_operand& other : others) {
    EXPECT_TRUE(refused(launch(other, x), "`inputs[1]` was prepared"));
    EXPECT_TRUE(refused(launch(x, other), "`outputs[0]` was prepared"));
  }
  EXPECT_TRUE(refused(launch(others[0], x), "as f32[1,3], not f32[1,2]"));

  x.strides[0] = 1;  // Of an axis with one element.
  EXPECT_TRUE(ok(launch(x, x)));
  EXPECT_THAT(download(all), ElementsAre(2, 4, 6, 4, 5, 6));
}

TEST_P(CDevice, RefusesToPrepareAReadOnlyOutputWithNoAddress) {
  const std::int64_t count = 3;
  kgen_operand layout = kgen_view(nullptr, device, KGEN_F32, 1, &count, nullptr);
  layout.flags = KGEN_READ_ONLY;
  const std::array inputs{f32(0), layout};
  kgen_prepared* prepared = nullptr;
  EXPECT_TRUE(
      refused(kgen_prepare(context.get(), scale.get(), inputs.data(), 2, &layout, 1, &prepared),
              "read-only"));
}

TEST_F(CHost, RepeatsACallOnASmallStack) {
  const kgen_operand x = upload({1, 2, 3});
  const kgen_operand y = upload({0, 0, 0});
  std::function<void()> calls = [&] {
    EXPECT_TRUE(ok(run(scale, {f32(2), x}, y)));
    EXPECT_TRUE(ok(kgen_copy(context.get(), &x, &y)));
  };
  calls();

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{64} << 10);
  const auto start = [](void* body) -> void* {
    (*static_cast<std::function<void()>*>(body))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &calls), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_THAT(download(x), ElementsAre(4, 8, 12));
}

TEST_P(CDevice, FreesHandlesInAnyOrder) {
  const std::vector inputs{f32(2), upload({1, 2, 3})};
  const auto prepared = prepare(inputs, inputs[1]);
  auto sibling = make(kgen_context_free, kgen_context_with_new_stream, context.get());
  engine.reset();
  scale.reset();
  context = std::move(sibling);
  ASSERT_TRUE(
      ok(kgen_run_prepared(context.get(), prepared.get(), inputs.data(), 2, &inputs[1], 1)));
  EXPECT_THAT(download(inputs[1]), ElementsAre(2, 4, 6));
  context.reset();
}

TEST_P(CDevice, OrdersTwoStreamsAroundPinnedMemory) {
  const kgen_operand x = upload({1, 2, 3});
  const auto other = make(kgen_context_free, kgen_context_with_new_stream, context.get());
  const auto pinned = make(kgen_buffer_free, kgen_buffer_create, context.get(), 6 * sizeof(float),
                           KGEN_MEMORY_PINNED);
  auto* const values = static_cast<float*>(kgen_buffer_data(pinned.get()));
  kgen_operand y = kgen_view(values, KGEN_HOST, KGEN_F32, 1, x.shape, nullptr);
  y.memory = KGEN_MEMORY_PINNED;

  ASSERT_TRUE(ok(run(scale, {f32(2), x}, x)));
  ASSERT_TRUE(ok(run(scale, {f32(10), x}, y)));
  ASSERT_TRUE(ok(kgen_context_wait(other.get(), context.get())));
  ASSERT_TRUE(ok(kgen_copy_bytes_async(other.get(), values + 3,
                                       reinterpret_cast<const void*>(x.address), 12)));
  ASSERT_TRUE(ok(kgen_synchronize(other.get())));
  EXPECT_THAT(std::vector(values, values + 6), ElementsAre(20, 40, 60, 2, 4, 6));
}

TEST_P(CDevice, CountsItsMemory) {
  upload(std::vector<float>(1024));
  auto usage = sized<kgen_memory_usage>();
  ASSERT_TRUE(ok(kgen_context_memory(context.get(), &usage)));
  EXPECT_EQ(usage.in_use, 4096U);
  EXPECT_GE(usage.device_total, usage.device_free);

  buffers.clear();
  ASSERT_TRUE(ok(kgen_context_purge(context.get())));
  ASSERT_TRUE(ok(kgen_context_memory(context.get(), &usage)));
  EXPECT_EQ(usage.in_use, 0U);
  EXPECT_EQ(usage.peak, 4096U);
}

namespace {

kgen_context_info describe(const Owned<kgen_context>& context) {
  auto info = sized<kgen_context_info>();
  EXPECT_TRUE(ok(kgen_context_describe(context.get(), &info)));
  return info;
}

}  // namespace

TEST_P(CDevice, DescribesItself) {
  const kgen_context_info info = describe(context);
  EXPECT_EQ(info.size, sizeof info);
  EXPECT_EQ(info.device, device);
  EXPECT_GE(info.multiprocessors, 1);
  EXPECT_EQ(info.architecture == 0, device == KGEN_HOST);
  EXPECT_EQ(info.native_stream == nullptr, device == KGEN_HOST);
}

TEST_F(CGpu, AdoptsStreams) {
  void* const stream = describe(context).native_stream;
  const auto stream_given = [&](const kgen_context_options& options) {
    return describe(make(kgen_context_free, kgen_context_create, engine.get(), 0, &options))
        .native_stream;
  };
  auto options = sized<kgen_context_options>();
  EXPECT_NE(stream_given(options), nullptr);
  options.native_stream = stream;
  EXPECT_EQ(stream_given(options), stream);
  options.native_stream = nullptr;
  options.flags = KGEN_ADOPT_STREAM;
  EXPECT_EQ(stream_given(options), nullptr);

  const auto other = make(kgen_context_free, kgen_context_with_new_stream, context.get());
  EXPECT_NE(describe(other).native_stream, stream);
  EXPECT_EQ(describe(make(kgen_context_free, kgen_context_on, other.get(), stream)).native_stream,
            stream);
}

TEST_F(CGpu, CheckedContextRefusesHostMemoryPassedOffAsItsOwn) {
  auto options = sized<kgen_context_options>();
  options.flags = KGEN_CHECKED;
  context = make(kgen_context_free, kgen_context_create, engine.get(), 0, &options);
  const kgen_operand y = upload({0, 0, 0});
  const std::array<float, 3> x{};
  EXPECT_TRUE(
      refused(run(scale, {f32(1), kgen_view(x.data(), 0, KGEN_F32, 1, y.shape, nullptr)}, y),
              "cannot address"));
}

TEST_F(CGpu, LaunchesTheCallersKernel) {
  const char* const source = R"(
      struct Line { float slope, offset; };
      extern "C" __global__ void draw(float* y, Line line, int count) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < count) y[i] = line.slope * i + line.offset;
      })";
  const auto module = make(kgen_module_free, kgen_module_create, context.get(), source, 0U);
  EXPECT_STREQ(kgen_module_function(module.get(), 0), "draw");
  EXPECT_EQ(kgen_module_function(module.get(), 1), nullptr);

  const std::array<float, 2> line{2, 1};
  auto by_value = sized<kgen_operand>();
  by_value.kind = KGEN_OPERAND_STRUCT;
  by_value.address = reinterpret_cast<std::uintptr_t>(&line);
  by_value.struct_bytes = sizeof line;
  const std::int32_t count = 3;
  std::array arguments{upload({0, 0, 0, 0}), by_value, kgen_scalar(KGEN_I32, &count)};
  const kgen_grid grid{sizeof grid, 0, {2, 1, 1}, {2, 1, 1}};
  const auto launch = [&](const char* function) {
    return kgen_launch(context.get(), module.get(), function, &grid, arguments.data(), 3);
  };
  ASSERT_TRUE(ok(launch("draw")));
  EXPECT_THAT(download(arguments[0]), ElementsAre(1, 3, 5, 0));

  EXPECT_TRUE(refused(launch("paint"), "it has draw"));
  arguments[2] = f32(3);
  EXPECT_TRUE(refused(launch("draw"), "argument 2"));
}

TEST_F(CHost, HasNoOwnKernels) {
  kgen_module* module = nullptr;
  EXPECT_TRUE(gives(kgen_module_create(context.get(), "", 0, &module), KGEN_UNAVAILABLE, "GPU"));
}

}  // namespace kgen::test
