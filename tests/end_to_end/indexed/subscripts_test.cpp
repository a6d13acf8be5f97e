#include <gmock/gmock.h>

#include "tests/support/devices.hpp"
#include "tests/support/planning.hpp"

namespace kgen::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Subscripts : public DeviceTest {
 protected:
  /// A dense i32 array that lives as long as the test.
  View array(const Ints& values, Dims shape) { return typed(values, Dtype::I32, shape); }

  template <class T>
  View typed(const std::vector<T>& values, Dtype dtype, Dims shape) {
    return buffers_.emplace_back(upload(values)).view(dtype, shape);
  }

  template <class T = std::int32_t>
  std::vector<T> values_of(const View& dense) {
    std::vector<T> values(dense.size() * size_of(dense.dtype()) / sizeof(T));
    context().copy_bytes(values.data(), dense.data(), values.size() * sizeof(T));
    return values;
  }

  /// What is reported of the calls that `work` makes; empty if no check fails.
  template <class Work>
  std::string report_of(Work work) {
    try {
      work();
      context().synchronize();
      return "";
    } catch (const CheckFailed& failure) {
      return failure.what();
    }
  }

  std::string run(const Elementwise& operation, List<Input> inputs, List<View> outputs) {
    return report_of([&] { context().run(operation, inputs, outputs); });
  }

 private:
  std::vector<Buffer> buffers_;
};
KGEN_ON_EACH_DEVICE(Subscripts);

TEST_P(Subscripts, TheReportNamesTheOperandThatWasLeft) {
  const Elementwise both("to[j] = from[i]", {"from[]", "i", "j"}, {"to[]"});
  const View from = array({5, 6, 7}, {3});
  const View to = array({-1, -1, -1}, {3});
  EXPECT_THAT(run(both, {from, array({2, 3}, {2}), array({0, 1}, {2})}, {to}),
              HasSubstr("a subscript of from"));
  EXPECT_THAT(values_of(to), ElementsAre(7, 0, -1));
  EXPECT_THAT(run(both, {from, array({0, 1}, {2}), array({-1, 2}, {2})}, {to}),
              HasSubstr("a subscript of to"));
  EXPECT_THAT(values_of(to), ElementsAre(7, 0, 6));
}

TEST_P(Subscripts, AnUntakenBranchIsNoError) {
  const View cache = array(Ints(12, 9), {3, 4});
  EXPECT_EQ(run({"if (slot >= 0) cache[slot] = k", {"slot", "k"}, {"cache[]"}},
                {array({2, -1}, {2, 1}), array(counting(8), {2, 4})}, {cache}),
            "");
  EXPECT_THAT(values_of(cache), ElementsAre(9, 9, 9, 9, 9, 9, 9, 9, 0, 1, 2, 3));
}

TEST_P(Subscripts, AllInputsAreReadBeforeAnyOutputIsWritten) {
  constexpr std::int64_t kCount = 5000;
  Ints backwards = counting(kCount);
  std::reverse(backwards.begin(), backwards.end());
  const View order = array(backwards, {kCount});
  const View x = array(counting(kCount), {kCount});
  const View y = array(counting(kCount), {kCount});
  const auto address = [](const View& view) { return const_cast<void*>(view.data()); };

  // Each is first run apart, so that a cached launch is there to be wrongly taken.
  for (const Elementwise& reverse : {Elementwise("y = x[i]", {"x[]", "i"}, {"y"}),
                                     Elementwise("y[i] = x", {"x", "i"}, {"y[]"})}) {
    EXPECT_EQ(run(reverse, {x, order}, {y}), "");
    EXPECT_EQ(run(reverse, {x, order}, {x}), "");
    EXPECT_EQ(values_of(x), backwards);
    const Prepared prepared = context().prepare(reverse, {x, order}, {y});
    context().run(prepared, {address(x), order.data()}, {address(x)});
    EXPECT_EQ(values_of(x), counting(kCount));
  }
}

TEST_P(Subscripts, AnOverlappingTableKeepsItsRepeatedAxis) {
  const View y = array({1, 2, 3, 4}, {4});
  const View repeated(y.data(), Dtype::I32, {5, 4}, {0, 1}, y.location());
  EXPECT_EQ(run({"y = t[4][3 - index] * t.extent(0)", {"t[][]"}, {"y"}}, {repeated}, {y}), "");
  EXPECT_THAT(values_of(y), ElementsAre(20, 15, 10, 5));
}

TEST_P(Subscripts, ExtentsServeAPeriodicStencil) {
  const View u = array({1, 2, 4, 8, 16, 32}, {3, 2});
  const View y = array(Ints(6), {3, 2});
  EXPECT_EQ(run({"y = u[(coord(0) + 1) % u.extent(0)][coord(1)] - c", {"u[][]", "c"}, {"y"}},
                {u, u}, {y}),
            "");
  EXPECT_THAT(values_of(y), ElementsAre(3, 6, 12, 24, -15, -30));

  const Elementwise extents("y = 100 * t.extent(d) + extent(e)", {"t[]", "d", "e"}, {"y"});
  const View table = array(Ints(14), {7, 2});
  EXPECT_EQ(run(extents, {table, array({0, -1}, {2}), array({0, 1, -2}, {3, 1})}, {y}), "");
  EXPECT_THAT(values_of(y), ElementsAre(703, 203, 702, 202, 703, 203));
  EXPECT_THAT(run(extents, {table, 2, 0}, {y}), HasSubstr("a subscript of t"));
  EXPECT_THAT(run(extents, {table, 0, -3}, {y}), HasSubstr("coord or extent"));
}

TEST_P(Subscripts, AUsersOwnExtentHidesTheFunction) {
  const View y = array({0}, {1});
  EXPECT_EQ(run({"y = extent(4)",
                 {},
                 {"y"},
                 {.preamble = "__device__ int extent(int v) { return 2 * v; }"}},
                {}, {y}),
            "");
  EXPECT_THAT(values_of(y), ElementsAre(8));
  EXPECT_EQ(run({"auto extent = [](int v) { return 3 * v; }; y = extent(4)", {}, {"y"}}, {}, {y}),
            "");
  EXPECT_THAT(values_of(y), ElementsAre(12));
}

TEST_P(Subscripts, AnElementsWritesKeepTheirOrder) {
  const View y = array(Ints(24, -1), {3, 8});
  EXPECT_EQ(run({"y[2] = 0; for (int n = 0; n < 7; ++n) { y[n % 2] = x * n; y[2] += x; }",
                 {"x"},
                 {"y[]"}},
                {array(counting(8), {8})}, {y}),
            "");
  Ints expected;
  for (const int factor : {6, 5, 7}) {
    for (int x = 0; x < 8; ++x) expected.push_back(factor * x);
  }
  EXPECT_EQ(values_of(y), expected);
}

TEST_P(Subscripts, AddsAreAtomicInEveryDtype) {
  const Elementwise count("counts[bin] += 1", {"bin"}, {"counts[]"});
  for (const codegen::DtypeInfo& dtype : codegen::kDtypes) {
    // As many as the dtype counts exactly, into each of three neighbours.
    const int each = dtype.size >= 4                  ? 30000
                     : dtype.size == 2                ? 200
                     : dtype.kind == DtypeKind::Float ? 7
                                                      : 100;
    Ints bins = counting(3 * static_cast<std::size_t>(each));
    for (std::int32_t& bin : bins) bin = 1 + bin % 3;
    const View counts =
        typed(std::vector<std::uint8_t>(std::size_t{4} * dtype.size), dtype.dtype, {4});
    EXPECT_EQ(run(count, {array(bins, {std::ssize(bins)})}, {counts}), "");
    std::vector<std::byte> expected(dtype.size);
    const Scalar total = Scalar(each).cast(dtype.dtype);
    for (int bin = 0; bin < 3; ++bin)
      expected.insert(expected.end(), total.bits().begin(), total.bits().begin() + dtype.size);
    EXPECT_EQ(values_of<std::byte>(counts), expected) << dtype.name;
  }
}

TEST_P(Subscripts, ReachPastFourGigabytesInBothDirections) {
  constexpr std::int64_t kStride = (std::int64_t{1} << 31) + 16;
  const Buffer memory = context().allocate(2 * kStride + 16);
  const View forwards = memory.view(Dtype::U8, {3, 16}, {kStride, 1});
  const View backwards = memory.view(Dtype::U8, {3, 16}, {-kStride, 1}, 2 * kStride);
  const View rows = array({0, 1, 2}, {3, 1});
  const View y = array(Ints(48), {3, 16});
  EXPECT_EQ(run({"t[i] = index", {"i"}, {"t[]"}}, {rows}, {forwards}), "");
  EXPECT_EQ(run({"y = t[2 - i]", {"t[]", "i"}, {"y"}}, {backwards, rows}, {y}), "");
  EXPECT_EQ(values_of(y), counting(48));
}

TEST_P(Subscripts, MayUseAReductionsResult) {
  const View x = array({1, 9, 2, 7, 3, 4}, {2, 3});
  const View y = array({0, 0}, {2, 1});
  // Until its pass has ended, the sum is 0, and the subscript would be out of range.
  EXPECT_EQ(run(Elementwise("y = amax(names[sum(x) - 12] * x)", {"names[]", "x"}, {"y"}).over({1}),
                {array({10, 20, 30}, {3}), x}, {y}),
            "");
  EXPECT_THAT(values_of(y), ElementsAre(90, 210));
}

TEST_P(Subscripts, EmptyRowsReadNothing) {
  const View none(nullptr, Dtype::I32, {2, 0}, device());
  const View table(nullptr, Dtype::I32, {5, 0}, device());
  const View y = array({7, 7}, {2, 1});
  EXPECT_EQ(run(Elementwise("y = sum(t[i])", {"t[]", "i"}, {"y"}).over({1}), {table, none}, {y}),
            "");
  EXPECT_THAT(values_of(y), ElementsAre(0, 0));
}

TEST_P(Subscripts, ManyCallsShareALaunch) {
  const Elementwise lookup("to[i] = from[i] + from.extent(0)", {"from[]", "i"}, {"to[]"});
  const View first = array({0, 0}, {2});
  const View second = array({0, 0, 0}, {3});
  const std::vector<OperandSet> sets{{{array({1, 2}, {2}), array({1, 0}, {2})}, {first}},
                                     {{array({4, 5, 6}, {3}), array({2, 3, 0}, {3})}, {second}}};
  EXPECT_THAT(report_of([&] { context().run_many(lookup, sets); }), HasSubstr("a subscript of"));
  EXPECT_THAT(values_of(first), ElementsAre(3, 4));
  EXPECT_THAT(values_of(second), ElementsAre(7, 0, 9));
}

TEST_P(Subscripts, TakeCountsFromTheEndAndKeepsEveryBit) {
  using Halves = std::vector<std::uint16_t>;
  const View x = typed(Halves{0x7c01, 0xfe55, 0x8000, 4, 5, 6}, Dtype::F16, {2, 3});
  const View y = typed(Halves(4), Dtype::F16, {2, 2});
  EXPECT_EQ(run(Elementwise::builtin("take").over({1}), {x, array({-3, 1}, {2})}, {y}), "");
  EXPECT_THAT(values_of<std::uint16_t>(y), ElementsAre(0x7c01, 0xfe55, 4, 5));
  const Elementwise along = Elementwise::builtin("take_along_axis");
  EXPECT_THAT(run(along, {x, array({-1, 0, 1, -4}, {2, 2})}, {y}),
              HasSubstr("take_along_axis: a subscript of x"));
  EXPECT_THAT(values_of<std::uint16_t>(y), ElementsAre(0x8000, 0x7c01, 5, 0));
}

TEST_P(Subscripts, CompileErrorsSayWhatToWrite) {
  const View x = array({1}, {1});
  const View y = array({1}, {1, 1});
  const auto fails_with = [&](const char* expression, const char* output, const char* advice) {
    EXPECT_THAT(([&] {
                  run({expression, {"x"}, {output}}, {x}, {y});
                }),
                ThrowsMessage<CompileError>(HasSubstr(advice)))
        << expression;
  };
  fails_with("T twice = x + x; y = twice", "y", "Write auto for a local");
  fails_with("y = x + i", "y", "position is index");
  fails_with("y = x[0]", "y", "as in \"x[]\"");
  fails_with("y[0] = x", "y", "as in \"x[]\"");
  fails_with("y[0] = y[x] + 1", "y[]", "outputs are write-only");
  fails_with("y[0] = y[x]", "y[]", "outputs are write-only");
  fails_with("y[x * 0.5f] = 1", "y[]", "a subscript must be an integer");
  fails_with("y[0]++", "y[]", "takes only = and +=");
  fails_with("y[0] = x", "y[][]", "a subscript is missing");
}

std::string refusal_of(const codegen::CallText& text) {
  try {
    const codegen::CallSpec call = codegen::parse_call(text);
    const codegen::OwnedOperands bound = call.bind_placeholders();
    const Inspection inspection(shared_engine(), call.operation, bound.inputs, bound.outputs,
                                {"host"});
    return "";
  } catch (const InvalidArgument& error) {
    return error.what();
  }
}

TEST(SubscriptErrors, NameTheCause) {
  const auto gather = [](const char* table) {
    return refusal_of({"y = t[i]", false, {table, "i=i32[4,1]"}, {"y=f32[4,8]"}, {}});
  };
  EXPECT_EQ(gather("t [] = f32[9,8]"), "");
  EXPECT_THAT(gather("t[]=f32(1)"), HasSubstr("t is subscripted, so it must be an array"));
  EXPECT_THAT(gather("t[][]=f32[9]"), HasSubstr("fewer axes than the 2 that are subscripted"));
  EXPECT_THAT(gather("t[]=f32[9,7]"), HasSubstr("once subscripted is [7], does not broadcast"));
  EXPECT_THAT(gather("t[i]=f32[9,8]"), HasSubstr("an empty [] for each subscript"));
  EXPECT_THAT(refusal_of({"t[i] = 1", false, {"i=i32[4]"}, {"t[]=f32[9,8]"}, {}}),
              HasSubstr("the call's shape [4]"));
  EXPECT_THAT(refusal_of({"t[0] = 1", false, {}, {"t[]=f32[9,8]:[0,1]"}, {}}),
              HasSubstr("overlaps itself"));
  EXPECT_THAT(refusal_of({"take", true, {"f32[9,8]", "i32[4]"}, {"f32[4,8]"}, {}}),
              HasSubstr("needs an axis"));
  EXPECT_THAT(refusal_of({"take", true, {"f32[9]", "f32[4]"}, {"f32[4]"}, {}}),
              HasSubstr("integer indices"));
  EXPECT_THAT(refusal_of({"take_along_axis", true, {"f32[9,8]", "i32[4]"}, {"f32[9,4]"}, {}}),
              HasSubstr("as many axes"));
}

TEST(SubscriptErrors, ACommaIsRefusedUnlessItIsACalls) {
  const auto gather = [](const char* expression) { Elementwise(expression, {"t[]", "i"}, {"y"}); };
  EXPECT_THAT([&] { gather("y = t[i, 0]"); },
              ThrowsMessage<InvalidArgument>(HasSubstr("write t[i][j]")));
  EXPECT_NO_THROW(gather("y = t[min(i, 3)] + t[P{i, 1}.a] + t[f<1, 2>(i)], y = t[(i, 0)]"));
}

TEST(KernelNames, TakeAnIdentifier) {
  const Elementwise plain("y = x", {"x"}, {"y"});
  EXPECT_THAT(program_of(call_of(plain.named("swiglu_2"), {"f32[8]"}, {"f32[8]"})).name,
              ::testing::StartsWith("kgen_swiglu_2_f32_to_f32_flat_"));
  for (const char* name : {"", "a b", "x(){}", "2x"})
    EXPECT_THAT([&] { plain.named(name); },
                ThrowsMessage<InvalidArgument>(HasSubstr("kernel name")));
}

}  // namespace
}  // namespace kgen::test
