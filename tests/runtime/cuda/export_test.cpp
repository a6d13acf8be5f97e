// An export, once patched, must be the very launches that kgen itself makes.
#include <cstring>
#include <map>

#include "tests/runtime/cuda/fixture.hpp"

namespace kgen::test {
namespace {

class Exports : public FakeDriverTest {
 protected:
  using Operands = std::map<std::string, Input>;

  void SetUp() override {
    FakeDriverTest::SetUp();
    open(90);
  }
  void TearDown() override {
    machine.on_launch = nullptr;
    memory_.reset();
    gpu_.reset();
    FakeDriverTest::TearDown();
  }

  void open(int architecture) {
    memory_.reset();
    gpu_.reset();
    machine.restart(architecture);
    gpu_.emplace(engine_, Device::cuda(0));
    memory_ = gpu_->allocate(32 << 20);
    options_ = {std::to_string(architecture), gpu_->properties().multiprocessors};
  }

  /// `offset` counts elements. An odd one misaligns the view.
  View at(std::size_t offset, Dims shape, Dims strides) const {
    return {static_cast<float*>(memory_->data()) + offset, Dtype::F32, shape, strides,
            gpu_->device()};
  }

  /// Compares each launch that `run` makes with the export's. kgen allocates its temporaries one by
  /// one, so a part of the scratch memory may lie anywhere, but must stay there.
  void expect_same_launches(const ExportedCall& exported, const Operands& operands,
                            const std::function<void()>& run) {
    std::size_t count = 0;
    std::map<std::int64_t, std::uint64_t> scratch;
    machine.on_launch = [&](const fake::LaunchRecord& real, const void* parameter) {
      ASSERT_LT(count, exported.launches().size());
      const ExportedLaunch& launch = exported.launches()[count++];
      ASSERT_EQ(launch.symbol, real.function);
      EXPECT_THAT(exported.cubins().at(launch.cubin).bytes, ::testing::HasSubstr(launch.symbol));
      EXPECT_EQ(launch.grid.blocks.x, real.blocks);
      EXPECT_EQ(launch.grid.threads.x, real.threads);
      const auto* const passed = static_cast<const std::byte*>(parameter);
      std::vector<std::byte> patched = launch.arguments;
      for (const auto& [operand, where, add] : launch.pointers) {
        std::uint64_t address = 0;
        if (operand == "kgen_scratch") {
          std::memcpy(&address, passed + where, sizeof address);
          address = scratch.emplace(add, address).first->second;
          EXPECT_LT(static_cast<std::size_t>(add), exported.scratch_bytes());
          EXPECT_EQ(add % 256, 0);
        } else {
          address = reinterpret_cast<std::uintptr_t>(operands.at(operand).view()->data()) + add;
        }
        std::memcpy(&patched[where], &address, sizeof address);
      }
      for (const auto& [operand, where, bytes] : launch.scalars) {
        std::memcpy(&patched[where], operands.at(operand).scalar()->bits().data(), bytes);
      }
      EXPECT_EQ(patched, std::vector(passed, passed + patched.size()));
    };
    run();
    machine.on_launch = nullptr;
    gpu_->synchronize();
    EXPECT_EQ(count, exported.launches().size());
  }

  /// Exports at other addresses and with other scalars than are then run.
  ExportedCall check(const Elementwise& operation, const std::vector<Input>& inputs,
                     const View& output) {
    const auto moved = [](const View& view) {
      return view.at(const_cast<char*>(static_cast<const char*>(view.data())) + 32);
    };
    Operands operands{{"out", output}};
    std::vector<Input> others;
    options_.names.clear();
    for (const Input& input : inputs) {
      operands.emplace(options_.names.emplace_back("in" + std::to_string(others.size())), input);
      others.push_back(input.view() != nullptr ? Input(moved(*input.view()))
                                               : Input(Scalar(77).cast(input.dtype())));
    }
    options_.names.emplace_back("out");
    ExportedCall exported(engine_, operation, others, {moved(output)}, options_);
    expect_same_launches(exported, operands, [&] { gpu_->run(operation, inputs, {output}); });
    return exported;
  }

  static constexpr std::size_t kFar = 4 << 20;
  Engine engine_ = fake_engine();
  std::optional<Context> gpu_;
  std::optional<Buffer> memory_;
  ExportOptions options_;
  Elementwise axpb_{"y = a * x + b", {"a", "x", "b"}, {"y"}};
};

auto has_family(const std::string& family) {
  return ::testing::Field(&ExportedLaunch::symbol, ::testing::HasSubstr("_" + family + "_"));
}

TEST_F(Exports, FlatStridedAndTiledCalls) {
  using ::testing::ElementsAre;
  const View y = at(kFar, {64, 96}, {96, 1});
  const std::complex<double> wide(1, 2);
  const ExportedCall flat = check(axpb_, {wide, at(1, {64, 96}, {96, 1}), std::int8_t{3}}, y);
  EXPECT_THAT(flat.launches(), ElementsAre(has_family("flat")));
  EXPECT_EQ(flat.scratch_bytes(), 0U);
  EXPECT_EQ(flat.check_offset(), std::nullopt);
  EXPECT_EQ(flat.arrays()[0].remainder, 4U);
  EXPECT_THAT(flat.arrays()[0].may_equal, ElementsAre("out"));

  const ExportedCall strided = check(axpb_, {2.0F, at(95, {96}, {-1}), 1.0}, y);
  EXPECT_THAT(strided.launches(), ElementsAre(has_family("strided")));
  EXPECT_EQ(strided.arrays()[0].low, -380);
  const ExportedCall tiled = check(axpb_, {2.0F, at(0, {64, 96}, {1, 64}), 1.0F}, y);
  EXPECT_THAT(tiled.launches(), ElementsAre(has_family("tiled")));
  EXPECT_THAT(tiled.arrays()[0].may_equal, ::testing::IsEmpty());
  EXPECT_THAT(check(axpb_, {2.0F, 2.0F, 1.0F}, at(0, {0}, {1})).launches(), ::testing::IsEmpty());
}

TEST_F(Exports, CallsWithTemporaries) {
  const ExportedCall overlapping = check(
      axpb_, {at(kFar, {100}, {1}), at(1, {100}, {1}), at(99, {100}, {-1})}, at(0, {100}, {1}));
  EXPECT_EQ(overlapping.launches().size(), 3U);
  EXPECT_EQ(overlapping.scratch_bytes(), 512U + 400);
  EXPECT_FALSE(overlapping.arrays()[0].may_overlap);
  EXPECT_TRUE(overlapping.arrays()[2].may_overlap);

  const Elementwise reshape = Elementwise::builtin("reshape_copy");
  EXPECT_EQ(check(reshape, {at(0, {6, 10}, {1, 6})}, at(kFar, {10, 6}, {1, 10})).scratch_bytes(),
            240U);
  EXPECT_EQ(check(reshape, {at(0, {6, 10}, {1, 6})}, at(kFar, {60}, {1})).scratch_bytes(), 0U);
}

TEST_F(Exports, AnOperationThatCanFailReportsToScratchMemory) {
  const ExportedCall exported = check({"kgen_check(x > a); y = x", {"x", "a"}, {"y"}},
                                      {at(1, {8}, {1}), 0.0F}, at(0, {8}, {1}));
  EXPECT_EQ(exported.check_offset(), 256U);
  EXPECT_EQ(exported.scratch_bytes(), 260U);
}

TEST_F(Exports, ReductionsWithAndWithoutClusters) {
  const Elementwise centre("y = x - mean(a * x)", {"x", "a"}, {"y"});
  const Elementwise total("y = sum(x)", {"x"}, {"y"});
  for (const int architecture : {90, 80}) {
    open(architecture);
    EXPECT_EQ(
        check(centre.over({1}), {at(0, {64, 128}, {128, 1}), 2.0F}, at(kFar, {64, 128}, {128, 1}))
            .launches()
            .size(),
        1U);
    const ExportedCall long_rows = check(centre.over({1}), {at(0, {4, 65536}, {65536, 1}), 2.0F},
                                         at(kFar, {4, 65536}, {65536, 1}));
    if (architecture == 80) {
      EXPECT_GT(long_rows.launches().size(), 1U);
    }
    const ExportedCall split =
        check(total.over({0}), {at(0, {1 << 16, 64}, {64, 1})}, at(8, {1, 64}, {64, 1}));
    EXPECT_GT(split.launches().size(), 2U);
    EXPECT_EQ(split.cubins().size(), 2U);
  }
}

TEST_F(Exports, IndexedCalls) {
  const Elementwise gather("y = t[int(i)]", {"t[]", "i"}, {"y"});
  const View ids = at(2 * kFar - 1024, {64, 1}, {1, 1});
  const ExportedCall apart =
      check(gather, {at(0, {64, 32}, {32, 1}), ids}, at(kFar, {64, 32}, {32, 1}));
  EXPECT_EQ(apart.check_offset(), 0U);
  EXPECT_EQ(apart.arrays()[0].high, 64 * 32 * 4);
  EXPECT_THAT(apart.arrays()[0].may_equal, ::testing::IsEmpty());

  const View both = at(0, {64, 32}, {32, 1});
  const ExportedCall in_place = check(gather, {both, ids}, both);
  EXPECT_EQ(in_place.launches().size(), 2U);
  EXPECT_TRUE(in_place.arrays()[0].may_overlap);
}

// In a context of its own, since each numbers the operations that can fail, and an export has one.
TEST_F(Exports, AScatter) {
  const View x = at(0, {64, 32}, {32, 1});
  const View ids = at(2 * kFar - 1024, {64, 1}, {1, 1});
  const Elementwise scatter("y[int(i)] += x", {"x", "i"}, {"y[]"});
  EXPECT_THAT(check(scatter, {x, ids}, at(kFar, {64, 32}, {32, 1})).arrays()[0].may_equal,
              ::testing::IsEmpty());
}

TEST_F(Exports, MultiTensorCalls) {
  std::vector<OperandSet> sets;
  std::vector<OperandSet> unplaced;
  Operands operands{{"a", 2.0F}};
  const View shared = at(kFar, {}, {});
  for (std::int64_t i = 0; i < 300; ++i) {
    const View y = at(1024 * i, {i}, {1});
    const View x = i == 7 ? at(kFar, {i}, {3}) : y;
    sets.push_back({{2.0F, x, shared}, {y}});
    unplaced.push_back({{5.0F, x.at(nullptr), shared.at(nullptr)}, {y.at(nullptr)}});
    for (const auto& [name, view] : {std::pair{"x", x}, {"b", shared}, {"y", y}})
      operands.emplace(fmt::format("{}[{}]", name, i), view);
  }
  // The set that is not flat has a launch of its own.
  const ExportedCall exported(engine_, axpb_, unplaced, options_);
  EXPECT_GT(exported.launches().size(), 2U);
  EXPECT_THAT(exported.launches().back(), has_family("multi"));
  expect_same_launches(exported, operands, [&] { gpu_->run_many(axpb_, sets); });

  sets[9].inputs[0] = 3.0F;
  KGEN_EXPECT_THROW(ExportedCall(engine_, axpb_, sets, options_), InvalidArgument,
                    "different scalars");
}

TEST_F(Exports, TheGeneralKernelTakesAnyAlignment) {
  const Elementwise centre = Elementwise("y = x - mean(x)", {"x"}, {"y"}).over({0});
  for (const Elementwise& operation : {numbered(1), centre}) {
    const Engine denied = fake_engine({.compile = CompilePolicy::Deny});
    const View dense(nullptr, Dtype::F32, {8}, Device::cuda(0));
    denied.add_bundle(
        Bundle::build(engine_, {manifest_line(operation, {dense}, {dense})}, {"sm_90"}));
    const View x = at(1, {500, 3}, {1, 501});
    const View y = at(kFar + 3, {500, 3}, {3, 1});
    options_.general = true;
    const ExportedCall exported(engine_, operation, {x.at(nullptr)}, {y.at(nullptr)}, options_);
    EXPECT_EQ(exported.arrays()[0].alignment, 4U);
    const Context falling_back(denied, Device::cuda(0));
    expect_same_launches(exported, {{"x", x}, {"y", y}}, [&] {
      falling_back.run(operation, {x}, {y});
      falling_back.synchronize();
    });
  }
}

}  // namespace
}  // namespace kgen::test
