#include "codegen/plan/layout.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "codegen/plan/arguments.hpp"
#include "tests/support/planning.hpp"

namespace kgen::codegen {
namespace {

using Extents = std::vector<std::int64_t>;
using OffsetPairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// The offsets of two operands at each position, in no particular order.
OffsetPairs visit(std::span<const std::int64_t> extents, const std::int64_t* a,
                  const std::int64_t* b, std::pair<std::int64_t, std::int64_t> origin) {
  OffsetPairs pairs{origin};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::size_t before = pairs.size();
    for (std::int64_t step = 1; step < extents[axis]; ++step) {
      for (std::size_t i = 0; i < before; ++i) {
        pairs.emplace_back(pairs[i].first + step * a[axis], pairs[i].second + step * b[axis]);
      }
    }
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

/// Dense, padded, permuted and reversed strides, and for an input each axis broadcast in turn.
std::vector<Extents> strides_for(const Extents& shape, bool is_input) {
  const auto laid_out = [&](bool row_major, int pad, int sign) {
    Extents strides(shape.size());
    std::int64_t stride = 1;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const std::size_t axis = row_major ? shape.size() - 1 - i : i;
      strides[axis] = i == 1 ? sign * stride : stride;
      stride = stride * shape[axis] + pad;
    }
    return strides;
  };
  std::vector all{laid_out(true, 0, 1), laid_out(true, 1, 1), laid_out(false, 0, 1),
                  laid_out(true, 0, -1)};
  for (std::size_t axis = 0; is_input && axis < shape.size(); ++axis) {
    all.emplace_back(laid_out(true, 0, 1))[axis] = 0;
  }
  return all;
}

TEST(Layout, VisitsTheSameOffsetsAsTheViews) {
  std::vector<Extents> shapes{{}};
  for (std::size_t i = 0; shapes[i].size() < 4; ++i) {
    for (const int extent : {1, 2, 3}) shapes.emplace_back(Extents(shapes[i])).push_back(extent);
  }
  float element = 0;
  for (const Extents& shape : shapes) {
    for (const Extents& to : strides_for(shape, false)) {
      for (const Extents& from : strides_for(shape, true)) {
        const Input input = View(&element, Dtype::F32, shape, from, Device::host());
        const View output(&element, Dtype::F32, shape, to, Device::host());
        const Layout layout = make_layout({copy_operation(), {{&input, 1}, {&output, 1}}});
        const OperandLayout& x = layout.operands[0];
        const OperandLayout& y = layout.operands[1];
        ASSERT_EQ(visit(layout.extents, x.strides.data(), y.strides.data(), {x.origin, y.origin}),
                  visit(shape, from.data(), to.data(), {0, 0}));
      }
    }
  }
}

TEST(Layout, MergesWhatAllOperandsRunThroughEvenly) {
  const auto extents = [](const char* output, const char* input) {
    const Layout layout = make_layout(
        {copy_operation(), test::copy_of(output, input).bind_placeholders().operands()});
    return Extents(layout.extents.begin(), layout.extents.end());
  };
  EXPECT_EQ(extents("f32[2,3,4]:[1,-2,6]+4", "f32[2,3,4]:[1,-2,6]+4"), Extents{24});
  EXPECT_EQ(extents("f32[2,3,4]", "f32[4]"), (Extents{4, 6}));
  EXPECT_EQ(extents("f32[2,3,4]", "f32[3,1]"), (Extents{4, 3, 2}));
}

TEST(Divider, IsExactAtEveryBoundary) {
  for (const int bits : {32, 64}) {
    const std::uint64_t most = (std::uint64_t{1} << (bits - 1)) - 1;
    std::vector<std::uint64_t> divisors(300);
    std::iota(divisors.begin(), divisors.end(), 1);
    for (std::uint64_t power = 512; power < most; power *= 2) {
      divisors.insert(divisors.end(), {power - 1, power, power + 1, power + power / 3});
    }
    for (const std::uint64_t divisor : divisors) {
      const Divider divider = make_divider(divisor, bits == 64);
      const std::uint64_t top = most / divisor * divisor;
      for (const std::uint64_t n : {std::uint64_t{0}, divisor - 1, divisor, top - 1, top, most}) {
        const auto high = static_cast<std::uint64_t>(__uint128_t{n} * divider.multiplier >> bits);
        ASSERT_EQ((high + n) >> divider.shift, n / divisor) << n << " / " << divisor;
      }
    }
  }
}

}  // namespace
}  // namespace kgen::codegen
