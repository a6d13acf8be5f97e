#include "codegen/lower/lower.hpp"

#include <gmock/gmock.h>

#include "codegen/manifest/call_spec.hpp"
#include "kgen/error.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Lowers calls of `multiply` on made-up memory, and lists the steps.
class LowerMany : public ::testing::Test {
 protected:
  /// A view that starts in the given megabyte.
  static View at(std::uintptr_t megabyte, Dims shape, Dtype dtype = Dtype::F32) {
    return {reinterpret_cast<void*>((megabyte + 1) << 20), dtype, shape, Device::host()};
  }

  void add(const View& x, const Input& k, const View& y) { sets_.push_back({{x, k}, {y}}); }

  void lower_all() {
    std::vector<Operands> sets;
    sets.reserve(sets_.size());
    for (const OwnedOperands& set : sets_) sets.push_back(set.operands());
    const Schedule schedule = lower_many(Operation::of(operation_), sets);
    steps_.assign(schedule.temporaries().size(), "temporary");
    for (const Step& step : schedule.steps()) {
      if (step.is_group) groups_.push_back(step.plan);
      steps_.push_back(step.is_group ? "group of " + set_count(step.plan.arguments)
                                     : step.call.operation.label());
    }
  }

  Elementwise operation_ = Elementwise::builtin("multiply");
  std::vector<std::string> steps_;
  std::vector<Plan> groups_;

 private:
  static std::string set_count(const Arguments& arguments) {
    for (const Field& field : arguments.fields()) {
      if (field.name == std::string_view("set_count"))
        return std::to_string(arguments.words()[field.offset / 8]);
    }
    return "no count";
  }

  std::vector<OwnedOperands> sets_;
};

TEST_F(LowerMany, SetsTravelTogetherIfTheyShareDtypesAndScalars) {
  add(at(0, {5000}), 2.0F, at(1, {5000}));
  add(at(2, {7}), 3.0F, at(3, {7}));
  add(at(4, {0}), 2.0F, at(5, {0}));
  add(at(6, {8}, Dtype::F16), 2.0F, at(7, {8}));
  add(at(8, {3, 4}), 2.0F, at(8, {3, 4}));
  lower_all();
  ASSERT_THAT(steps_, ElementsAre("group of 2", "group of 1", "group of 1"));
  EXPECT_EQ(groups_[0].work, 5 + 1);
}

TEST_F(LowerMany, AFullGroupStartsAnotherAndNoneHasOver4KiB) {
  for (std::uintptr_t i = 0; i < 300; ++i) add(at(0, {9}), 2.0F, at(i + 1, {9}));
  lower_all();
  EXPECT_THAT(steps_, ElementsAre("group of 127", "group of 127", "group of 46"));
  for (const Plan& plan : groups_) EXPECT_LE(plan.arguments.words().size_bytes(), 4096U);
}

TEST_F(LowerMany, OtherSetsGoAloneAfterAllTemporaries) {
  add(at(0, {4}), 2.0F, at(1, {3, 4}));
  add(at(2, {8}), 2.0F, at(3, {8}));
  add(at(5, {1 << 18}), 2.0F, at(4, {2, 1 << 18}));
  lower_all();
  EXPECT_THAT(steps_, ElementsAre("temporary", "multiply", "copy", "multiply", "group of 1"));
}

TEST_F(LowerMany, NoSetMayWriteWhatAnotherReads) {
  add(at(0, {8}), 2.0F, at(1, {8}));
  add(at(2, {8}), 2.0F, at(3, {8}));
  add(at(1, {8}), 2.0F, at(4, {8}));
  EXPECT_THAT([&] { lower_all(); }, test::throws_with<InvalidArgument>("tensors 0 and 2"));
  EXPECT_THAT(steps_, IsEmpty());
}

TEST_F(LowerMany, ABadSetIsNamedBeforeAnyStep) {
  add(at(0, {8}), 2.0F, at(1, {8}));
  add(at(2, {7}), 2.0F, at(3, {8}));
  EXPECT_THAT([&] { lower_all(); }, test::throws_with<InvalidArgument>("tensor 1 "));
  EXPECT_THAT(steps_, IsEmpty());
}

TEST_F(LowerMany, AnEmptySetHasItsDtypesCheckedAsAnEmptyCallDoes) {
  add(at(0, {0}, Dtype::U64), std::int64_t{2}, at(1, {0}));
  EXPECT_THROW(lower_all(), InvalidArgument);
}

}  // namespace
}  // namespace kgen::codegen
