#include "runtime/launch/launch_cache.hpp"

#include <gtest/gtest.h>

#include <random>

#include "codegen/lower/lower.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "kgen/error.hpp"

namespace kgen::test {
namespace {

/// The plan of a call that is valid and needs no temporary.
std::optional<codegen::Plan> direct_plan(const codegen::Operation& operation,
                                         codegen::Operands operands) {
  try {
    const codegen::Schedule schedule = lower(operation, operands);
    if (schedule.temporaries().empty()) return schedule.steps().front().plan;
  } catch (const InvalidArgument&) {
  }
  return std::nullopt;
}

TEST(CachedLaunches, AdmitOnlyWhatPlanningAgainWouldGive) {
  const Elementwise two("p = a + s; q = b", {"a", "s", "b"}, {"p", "q"});
  const codegen::Operation& operation = codegen::Operation::of(two);
  std::mt19937 random(1);
  const auto pick = [&](std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto address = [&] {
    return reinterpret_cast<void*>(4096 + 64 * (random() % 12) + pick({0, 0, 0, 0, 0, 0, 4, 16}));
  };
  const auto view = [&] {
    return View(address(), Dtype::F32, {2, 4}, {pick({8, 8, -8, 16}), pick({1, 1, 2, -1})},
                Device::host());
  };

  int admitted = 0;
  for (int layout = 0; layout < 800; ++layout) {
    codegen::OwnedOperands call{{view(), std::complex<double>(1, 2), view()}, {view(), view()}};
    const std::optional<codegen::Plan> first = direct_plan(operation, call.operands());
    if (!first) continue;
    runtime::CachedLaunch cached;
    cached.assign({operation, call.operands()}, *first, {1, 1});
    cached.allow_in_place({operation, call.operands()});

    for (int move = 0; move < 100; ++move) {
      for (const int i : {0, 2}) call.inputs[i] = call.inputs[i].view()->at(address());
      for (View& output : call.outputs) output = output.at(address());
      runtime::CachedWords arguments = cached.arguments();
      codegen::set_operands(arguments.data(), call.operands());
      if (!cached.accepts(arguments.data())) continue;
      ++admitted;
      const std::optional<codegen::Plan> again = direct_plan(operation, call.operands());
      ASSERT_TRUE(again) << "layout " << layout << ", move " << move;
      ASSERT_TRUE(again->variant == first->variant);
      ASSERT_TRUE(std::equal(arguments.begin(), arguments.end(), again->arguments.words().begin(),
                             again->arguments.words().end()));
    }
  }
  EXPECT_GT(admitted, 1000);
}

}  // namespace
}  // namespace kgen::test
