#include "codegen/kernels/choose.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "codegen/kernels/explain.hpp"
#include "codegen/manifest/manifest.hpp"
#include "codegen/plan/kernel_id.hpp"
#include "codegen/types/dtype.hpp"
#include "kgen/error.hpp"
#include "tests/support/planning.hpp"

namespace kgen::codegen {
namespace {

using test::call_of;
using test::copy_of;
using test::plan_of;
using test::Planner;
using test::program_of;
using test::tile_of;

std::uint64_t kernel_of(const CallSpec& call) {
  return KernelId::hash(Operation::of(call.operation), plan_of(call));
}

TEST(Plan, IndexWidthFollowsTheOffsetsReached) {
  const auto wide = [](const char* output, const char* input) {
    return plan_of(copy_of(output, input)).variant.traversal.index64;
  };
  EXPECT_FALSE(wide("f32[536870913]", "f32[536870913]"));
  EXPECT_FALSE(wide("u8[1,3]:[1099511627776,1]", "u8[3]"));
  EXPECT_TRUE(wide("u8[3]", "u8[3]:[1073741832]"));
  EXPECT_TRUE(wide("u8[3]:[-1073741832]+2147483664", "u8[3]"));
  EXPECT_TRUE(wide("u8[2147483647]", "u8[]"));
}

TEST(Plan, TheStrideOfAnAxisOfOneElementDoesNotMatter) {
  const std::string plain = program_of(copy_of("f32[4,1,5]", "f32[4,1,5]")).descriptor;
  for (const char* stride : {"0", "-7", "1099511627776"}) {
    const std::string view = fmt::format("f32[4,1,5]:[5,{},1]", stride);
    EXPECT_EQ(program_of(copy_of(view, view)).descriptor, plain);
  }
}

TEST(Plan, NewSizesSoonStopNeedingNewKernels) {
  const Elementwise add = Elementwise::builtin("add");
  const auto transpose = [](int n) {
    return copy_of(fmt::format("f32[{},64]", n), fmt::format("f32[{0},64]:[1,{0}]", n));
  };
  const auto padded_add = [&](int n, int padding) {
    const std::string view = fmt::format("f32[64,{}]:[{},1]", n, n + padding);
    return call_of(add, {view}, {view, view});
  };
  const auto check = [](const auto& family) {
    std::set<std::uint64_t> kernels;
    for (int n = 1; n <= 4096; ++n) kernels.insert(kernel_of(family(n)));
    const std::size_t known = kernels.size();
    EXPECT_LE(known, 32U);
    for (int n = 4097; n <= 8192; ++n) kernels.insert(kernel_of(family(n)));
    EXPECT_EQ(kernels.size(), known);
  };
  check(transpose);
  for (const int padding : {3, 8}) check([&](int n) { return padded_add(n, padding); });
}

TEST(Plan, RealModelsNeedFewKernels) {
  std::set<std::uint64_t> all;
  std::map<std::string, std::size_t> counts;
  for (const auto& file : std::filesystem::directory_iterator("bench/workloads/models")) {
    std::set<std::uint64_t> kernels;
    ManifestReader reader(file.path().string());
    while (const auto entry = reader.next()) kernels.insert(kernel_of(*entry->call()));
    counts[file.path().stem()] = kernels.size();
    all.merge(kernels);
  }
  EXPECT_EQ(counts.at("llama_dynamic"), 26U);
  EXPECT_EQ(all.size(), 110U);
}

TEST(Plan, DescriptorsDifferExactlyWhenSourcesDo) {
  const auto difference = [](ElementwiseOptions options = {}, const char* text = "y = a - b") {
    return Elementwise(text, {"a", "b"}, {"y"}, std::move(options));
  };
  const std::vector calls{
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]"}),
      call_of(difference(), {"i32[64,64]"}, {"f32[64,64]", "f32[64,64]"}),
      call_of(difference(), {"f32[64,64]"}, {"i32[64,64]", "f32[64,64]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "i32[64,64]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32(1)"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64,1]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]+1"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]:[1,64]"}),
      call_of(difference(), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]:[1073741824,1]"}),
      call_of(difference({}, "y = b - a"), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]"}),
      call_of(difference({.preamble = "// x"}), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]"}),
      call_of(difference({.fast_math = true}), {"f32[64,64]"}, {"f32[64,64]", "f32[64,64]"}),
      call_of(difference({.exact = true}), {"f32[1,23]"}, {"f32[1,23]", "f32[1,23]"}),
      call_of(difference({.exact = true}), {"f32[12,3]"}, {"f32[12,3]", "f32[12,3]"}),
  };
  std::set<std::string> descriptors;
  for (const CallSpec& call : calls) {
    descriptors.insert(program_of(call).descriptor);
    const KernelId id(Operation::of(call.operation), plan_of(call));
    for (const CallSpec& other : calls) {
      EXPECT_EQ(id.matches(Operation::of(other.operation), plan_of(other)), &call == &other);
    }
  }
  EXPECT_EQ(descriptors.size(), calls.size());
  EXPECT_EQ(program_of(call_of(difference(), {"f32[7]"}, {"f32[7]", "f32(2)"})).descriptor,
            program_of(calls[4]).descriptor);
}

TEST(Plan, OneGeneralKernelServesEveryLayout) {
  const std::string general = program_of(copy_of("f16[]", "f32[]"), Planner::General).source;
  for (const char* input :
       {"f32[]", "f32[64]+1", "f32[64,64]:[1,64]", "f32[64,1]:[2147483648,1]"}) {
    EXPECT_EQ(program_of(copy_of("f16[64,64]", input), Planner::General).source, general);
  }
}

OperandSpec random_permutation(std::mt19937& random, const std::vector<std::int64_t>& shape) {
  OperandSpec spec{"", kDtypes[random() % kDtypes.size()].dtype, {}, shape, shape};
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    order.insert(order.begin() + static_cast<int>(random() % (axis + 1)), axis);
  }
  std::int64_t stride = 1;
  for (const std::size_t axis : order) {
    spec.strides[axis] = stride;
    stride *= shape[axis];
  }
  spec.offset = random() % 4 == 0 ? 1 : 0;
  return spec;
}

int shared_bytes(const Variant& variant) {
  const Tile tile = tile_of(variant);
  const PerTileAxis<int> box = tile.shared_extents();
  const int cells = box[kInnerAxis] * box[kDirectAxis] * box[kTransposedAxis] * box[kOuterAxis];
  int bytes = 0;
  const SharedTile* shared = tile.shared.data();
  for (const OperandVariant& operand : variant.operands) {
    if (!operand.through_shared()) continue;
    bytes +=
        (cells + cells / shared->pad_every * shared->pad_cells) * info(operand.dtype).size + 16;
    ++shared;
  }
  return bytes;
}

TEST(Plan, EveryLaunchFitsEveryGpu) {
  std::mt19937 random(2);
  const Elementwise one("y = a + b + c", {"a", "b", "c"}, {"y"});
  const Elementwise three("x = a; y = a; z = a", {"a"}, {"x", "y", "z"});
  for (int round = 0; round < 20000; ++round) {
    std::vector<std::int64_t> shape(random() % 5 + 1);
    const std::size_t bits = 36 / shape.size();
    std::int64_t count = 1;
    for (auto& extent : shape)
      count *= extent = 1 + std::int64_t(random() % (2UL << random() % bits));
    const auto operand = [&] { return random_permutation(random, shape); };
    const std::vector<OperandSpec> many{operand(), operand(), operand()};
    const Plan plan =
        round % 4 != 0 ? plan_of({one, many, {operand()}}) : plan_of({three, {operand()}, many});

    const LaunchConfig launch = launch_config(plan, {132, 1024});
    const Traversal& traversal = plan.variant.traversal;
    const auto steps = tile_of(plan.variant).steps;
    const std::int64_t per_block =
        traversal.family == &kTiled
            ? steps[kInnerAxis] * steps[kDirectAxis] * steps[kTransposedAxis] * steps[kOuterAxis]
            : launch.threads * traversal.vector_width * traversal.unroll;
    ASSERT_GE(static_cast<std::int64_t>(launch.blocks) * per_block, count) << "round " << round;
    ASSERT_LE(launch.threads, traversal.max_threads);
    ASSERT_LE(shared_bytes(plan.variant), 48 << 10) << "round " << round;
  }
}

TEST(Explain, NamesAScatteredInputEvenIfAVectorIsOneElement) {
  const std::string transposed = "c128[99,101]:[1,99]";
  const CallSpec call = call_of(Elementwise("y = a + b + c", {"a", "b", "c"}, {"y"}),
                                {"c128[99,101]"}, {transposed, transposed, transposed});
  const auto costs =
      explain({Operation::of(call.operation), call.bind_placeholders().operands()}, plan_of(call))
          .costs;
  ASSERT_EQ(costs.size(), 1U);
  EXPECT_TRUE(costs[0].starts_with("c moves element by element")) << costs[0];
}

TEST(Explain, FindsNoCostInABroadcastInputWithGaps) {
  const CallSpec call = call_of(Elementwise::builtin("add"), {"f32[1024,1024]"},
                                {"f32[1024,1024]", "f32[1024]:[4096]"});
  const Explanation explained =
      explain({Operation::of(call.operation), call.bind_placeholders().operands()}, plan_of(call));
  EXPECT_THAT(explained.costs, testing::IsEmpty());
}

TEST(Explain, NamesTheCauseOfEachKnownSlowCall) {
  const std::pair<const char*, const char*> calls[] = {
      {R"("op": "copy", "out": ["u8[90000,7,14]"], "in": ["u8[90000,7,14]:[98,1,7]"])",
       "blocks of 98"},
      {R"("op": "copy", "out": ["f32[9000,42]:[44,1]+1"], "in": ["f32[9000,42]"])", "gaps between"},
      {R"("op": "copy", "out": ["u8[9000,101]:[103,1]+1"], "in": ["u8[9000,101]"])",
       "gaps between"},
      {R"("op": "copy", "out": ["f16[9000,32]:[64,1]"], "in": ["f16[9000,32]"])", "cache line"},
      {R"("op": "copy", "out": ["bf16[3,99,297,8,2]"], "in": ["bf16[3,99,297,8,2]:[1,14256,3,1782,891]"])",
       "2 bytes at a time"},
      {R"("expr": "y = sum(x);", "axes": [0], "out": ["y=f32[1,33]"], "in": ["x=f32[99999,33]"])",
       "odd number of columns"},
      {R"("op": "add", "out": ["f16[96,96,96]"], "in": ["f16[96,96,96]:[9216,1,96]", "f16[96,96,96]:[1,9216,96]"])",
       "three orders"},
      {R"("expr": "y = x; z = x", "out": ["y=u8[999,1024]", "z=u8[999,1024]:[1,999]"], "in": ["x=u8[999,1024]"])",
       "z is misaligned, and with outputs in two orders"},
      {R"("expr": "y = sum(x);", "axes": [1, 2], "out": ["y=f32[9,1,1]"], "in": ["x=f32[9,64,99]:[6336,1,64]"])",
       "permute the reduced axes"},
      {R"("expr": "y = t[i]", "out": ["y=f16[99999,17]"], "in": ["t[]=f16[9999,17]", "i=i32[99999,1]"])",
       "t has rows of 34 bytes"}};
  for (const auto& [fields, cause] : calls) {
    const CallSpec call =
        std::get<CallSpec>(parse_manifest_line(fmt::format("{{{}}}", fields)).work);
    const Explanation explained = explain(
        {Operation::of(call.operation), call.bind_placeholders().operands()}, plan_of(call));
    EXPECT_THAT(explained.costs, testing::Contains(testing::HasSubstr(cause))) << fields;
  }
}

// UBSan is what sees these go wrong.
TEST(Plan, ExtentsNearTheLimitDoNotOverflow) {
  for (const CallSpec& call :
       {copy_of("u8[2,2,1152921504606846975]", "c128[2,1,1]"),
        copy_of("u8[2,2,288230376151711745,3]", "u8[2,2,288230376151711745,3]:[3,7,11,1]")}) {
    EXPECT_THROW(launch_config(plan_of(call), {}), InvalidArgument);
  }
}

TEST(Plan, BlocksRespectTheKernelsAndTheDevicesLimits) {
  const Plan plan = plan_of(copy_of("f32[1048576]", "f32[1048576]"));
  EXPECT_EQ(launch_config(plan, {132, 96}).threads, 64U);
  EXPECT_GE(launch_config(plan_of(copy_of("f32[65536]", "f32[65536]")), {132}).blocks, 132U);
  EXPECT_THROW(launch_config(plan, {132, 1024, 100}), InvalidArgument);
}

}  // namespace
}  // namespace kgen::codegen
