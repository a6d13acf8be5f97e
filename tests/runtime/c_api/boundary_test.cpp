// What a careless or newer caller may pass.
#include <array>

#include "kgen/dtype.hpp"
#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {
namespace {

/// A struct as a later header might declare it.
template <class T>
struct Grown {
  explicit Grown(const T& first) : known(first) { known.size = sizeof *this; }

  T known;
  std::uint64_t added = 0;
};

}  // namespace

TEST(CBoundary, NumbersDtypesAsTheCppApiDoes) {
  const std::vector<std::pair<int, const char*>> dtypes{
      {KGEN_BOOL, "bool"}, {KGEN_I8, "i8"},         {KGEN_I16, "i16"},       {KGEN_I32, "i32"},
      {KGEN_I64, "i64"},   {KGEN_U8, "u8"},         {KGEN_U16, "u16"},       {KGEN_U32, "u32"},
      {KGEN_U64, "u64"},   {KGEN_F8E4M3, "f8e4m3"}, {KGEN_F8E5M2, "f8e5m2"}, {KGEN_F16, "f16"},
      {KGEN_BF16, "bf16"}, {KGEN_F32, "f32"},       {KGEN_F64, "f64"},       {KGEN_C64, "c64"},
      {KGEN_C128, "c128"}};
  for (const auto& [number, name] : dtypes) {
    EXPECT_EQ(number, static_cast<int>(parse_dtype(name))) << name;
    EXPECT_EQ(kgen_dtype_size(number), size_of(parse_dtype(name))) << name;
  }
  for (const int number : {-1, 17, 256 + KGEN_F32}) EXPECT_EQ(kgen_dtype_size(number), 0U);
}

TEST(CBoundary, TakesNullWhereItCannotFail) {
  kgen_error_free(nullptr);
  kgen_engine_free(nullptr);
  kgen_context_free(nullptr);
  kgen_buffer_free(nullptr);
  kgen_operation_free(nullptr);
  kgen_prepared_free(nullptr);
  kgen_module_free(nullptr);
  kgen_text_free(nullptr);
  EXPECT_EQ(kgen_error_code(nullptr), KGEN_OK);
  EXPECT_STREQ(kgen_error_message(nullptr), "");
  EXPECT_EQ(kgen_buffer_data(nullptr), nullptr);
  EXPECT_EQ(kgen_module_function(nullptr, 0), nullptr);
}

TEST_F(CHost, NamesANullArgument) {
  const kgen_operand x = upload({1});
  const std::array<const char*, 2> names{"x", nullptr};
  kgen_operation* operation = scale.get();
  EXPECT_TRUE(
      refused(kgen_operation_create("", names.data(), 2, names.data(), 1, nullptr, &operation),
              "`inputs[1]` is null"));
  EXPECT_EQ(operation, nullptr);
  EXPECT_TRUE(refused(kgen_operation_builtin(nullptr, nullptr, &operation), "`name` is null"));
  EXPECT_TRUE(refused(kgen_engine_create(nullptr, nullptr), "`engine` is null"));
  EXPECT_TRUE(refused(kgen_engine_preload(engine.get(), "calls", nullptr), "`arch` is null"));
  EXPECT_TRUE(refused(kgen_engine_compile_ahead(engine.get(), nullptr, 1, "host"), "`lines`"));
  EXPECT_TRUE(refused(kgen_engine_counter(engine.get(), "compiled", nullptr), "`value` is null"));
  EXPECT_TRUE(refused(kgen_synchronize(nullptr), "`context` is null"));
  EXPECT_TRUE(refused(kgen_context_describe(context.get(), nullptr), "`info` is null"));
  EXPECT_TRUE(refused(kgen_run(context.get(), nullptr, &x, 1, &x, 1), "`operation` is null"));
  EXPECT_TRUE(refused(kgen_run(context.get(), scale.get(), nullptr, 2, &x, 1), "`inputs` is null"));
  EXPECT_TRUE(refused(kgen_run_prepared(context.get(), nullptr, &x, 1, &x, 1), "`prepared`"));
  EXPECT_TRUE(refused(kgen_copy(context.get(), &x, nullptr), "`source` is null"));
}

TEST_F(CHost, RefusesAMalformedOperandAndWritesNothing) {
  const kgen_operand x = upload({1, 2, 3});
  const kgen_operand y = upload({0, 0, 0});
  const auto run_with = [&](auto field, auto value) {
    kgen_operand changed = y;
    changed.*field = value;
    return run(scale, {f32(2), x}, changed);
  };
  EXPECT_TRUE(refused(run_with(&kgen_operand::size, 0U), "set `size` to its sizeof"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::size, 0xdeadbee8), "set `size` to its sizeof"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::kind, 0), "`outputs[0]`: 0 is not the number"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::kind, KGEN_OPERAND_SCALAR), "a view is needed"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::kind, KGEN_OPERAND_STRUCT), "kgen_launch"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::dtype, 256 + KGEN_F32), "269 is not the number"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::flags, 6U), "0x6"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::flags, KGEN_READ_ONLY), "read-only"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::device, -2), "device -2"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::device, 0), "cuda:0"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::memory, 3), "kind of memory"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::rank, -1), "rank -1"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::rank, 33), "limit of 32"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::address, 0U), "null"));
  EXPECT_TRUE(refused(run_with(&kgen_operand::address, y.address + 1), "aligned"));
  EXPECT_TRUE(refused(run(scale, {kgen_scalar(99, ""), x}, y), "`inputs[0]`: 99"));
  EXPECT_TRUE(refused(kgen_run(context.get(), scale.get(), &x, SIZE_MAX, &y, 1), "limit of 64"));
  EXPECT_THAT(download(y), ::testing::Each(0));
}

TEST_F(CHost, TakesOperandsOfALaterVersionUnlessTheyUseIt) {
  std::array inputs{Grown(f32(2)), Grown(upload({1, 2, 3}))};
  const kgen_operand y = upload({0, 0, 0});
  const auto call = [&] {
    return kgen_run(context.get(), scale.get(), &inputs[0].known, 2, &y, 1);
  };
  ASSERT_TRUE(ok(call()));
  EXPECT_THAT(download(y), ::testing::ElementsAre(2, 4, 6));

  inputs[1].added = 1;
  EXPECT_TRUE(refused(call(), "needs a newer kgen"));
  inputs[1].known.size = sizeof(kgen_operand);
  EXPECT_TRUE(refused(call(), "`inputs[1]` has size 568, but the first item has 576"));
}

TEST_F(CHost, TakesOptionsAndResultsOfALaterVersion) {
  Grown options(kgen_context_options{});
  EXPECT_NE(make(kgen_context_free, kgen_context_create, engine.get(), KGEN_HOST, &options.known),
            nullptr);
  kgen_context* other = nullptr;
  const auto create = [&] {
    return kgen_context_create(engine.get(), KGEN_HOST, &options.known, &other);
  };
  options.known.flags = 64;
  EXPECT_TRUE(refused(create(), "0x40"));
  options.added = 1;
  EXPECT_TRUE(refused(create(), "needs a newer kgen"));

  Grown info(kgen_context_info{});
  ASSERT_TRUE(ok(kgen_context_describe(context.get(), &info.known)));
  EXPECT_EQ(info.known.size, sizeof info);
  EXPECT_EQ(info.known.device, KGEN_HOST);
}

}  // namespace kgen::test
