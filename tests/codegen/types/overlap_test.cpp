#include "codegen/types/overlap.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "codegen/types/conflict.hpp"
#include "kgen/error.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

using Numbers = std::vector<std::int64_t>;

View view_at(std::int64_t address, Dtype dtype, const Numbers& shape, const Numbers& strides) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced.
  void* const data = reinterpret_cast<void*>((std::intptr_t{1} << 40) + address);
  return {data, dtype, shape, strides, Device::host()};
}

View random_view(std::mt19937& random) {
  const Dtype dtype = std::array{Dtype::U8, Dtype::U16, Dtype::U32}[random() % 3];
  Numbers shape(random() % 4);
  Numbers strides;
  for (std::int64_t& extent : shape) {
    extent = static_cast<std::int64_t>(random() % 4 + 1);
    strides.push_back(static_cast<std::int64_t>(random() % 25) - 12);
  }
  return view_at(static_cast<std::int64_t>(random() % 24 * size_of(dtype)), dtype, shape, strides);
}

std::multiset<std::intptr_t> bytes_of(const View& view) {
  const auto size = static_cast<std::int64_t>(size_of(view.dtype()));
  std::multiset<std::intptr_t> bytes;
  for (std::int64_t index = 0; index < view.size(); ++index) {
    std::int64_t offset = 0;
    std::int64_t rest = index;
    for (std::size_t axis = 0; axis < view.rank(); rest /= view.shape()[axis++]) {
      offset += rest % view.shape()[axis] * view.strides()[axis];
    }
    for (int byte = 0; byte < size; ++byte) {
      bytes.insert(reinterpret_cast<std::intptr_t>(view.data()) + offset * size + byte);
    }
  }
  return bytes;
}

TEST(Overlap, ConflictsAmongManyViewsAgreeWithComparingEveryPair) {
  std::mt19937 random(2);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  int conflicts = 0;
  for (int round = 0; round < 2000; ++round) {
    // Narrow blocks of a matrix with a pitch of 100, some reversed or with rows skipped.
    std::vector<View> views;
    std::vector<ViewUse> uses;
    views.reserve(12);
    for (std::size_t i = 0; i < 12; ++i) {
      const Numbers strides{std::array{100, -100, 200, 300}[random() % 4], below(5) - 2};
      views.push_back(view_at(2 * below(400), Dtype::U16, {below(5) + 1, below(3) + 1}, strides));
      uses.push_back({&views.back(), i / 2, i % 2 == 1});
    }
    bool expected = false;
    for (const ViewUse& a : uses) {
      for (const ViewUse& b : uses) {
        expected |= a.writes && a.call != b.call && !disjoint(*a.view, *b.view);
      }
    }
    ASSERT_EQ(find_conflict(uses).has_value(), expected) << "round " << round;
    conflicts += expected ? 1 : 0;
  }
  EXPECT_THAT(conflicts, testing::AllOf(testing::Gt(200), testing::Lt(1800)));
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(1);
  for (int round = 0; round < 10000; ++round) {
    const View a = random_view(random);
    const View b = random_view(random);
    const auto in_a = bytes_of(a);
    const auto in_b = bytes_of(b);
    const bool meet =
        std::any_of(in_a.begin(), in_a.end(), [&](auto x) { return in_b.contains(x); });
    ASSERT_EQ(disjoint(a, b), !meet) << "round " << round;
    ASSERT_EQ(distinct_elements(a), std::adjacent_find(in_a.begin(), in_a.end()) == in_a.end())
        << "round " << round;
  }
}

TEST(Overlap, SlicesOfAHugeArrayAreToldApart) {
  const Numbers shape{1 << 10, 1 << 20, 1 << 8};
  const Numbers even{std::int64_t{1} << 30, 1 << 9, 2};
  const Numbers half{std::int64_t{1} << 30, 1 << 9, 1};
  EXPECT_TRUE(disjoint(view_at(0, Dtype::F32, shape, even), view_at(4, Dtype::F32, shape, even)));
  EXPECT_FALSE(disjoint(view_at(0, Dtype::F32, shape, even), view_at(8, Dtype::F32, shape, even)));
  EXPECT_TRUE(
      disjoint(view_at(0, Dtype::F32, shape, half), view_at(1024, Dtype::F32, shape, half)));
  EXPECT_FALSE(
      disjoint(view_at(0, Dtype::F32, shape, half), view_at(1020, Dtype::F32, shape, half)));
}

TEST(View, RefusesWhatIsPastALimit) {
  const auto refused = [](const Numbers& shape, const Numbers& strides, const char* why) {
    EXPECT_THAT([&] { view_at(0, Dtype::F32, shape, strides); },
                test::throws_with<InvalidArgument>(why));
  };
  constexpr std::int64_t kBig = std::int64_t{1} << 32;
  refused({kBig, kBig}, {kBig, 1}, "2^62");
  refused({3}, {std::int64_t{1} << 59}, "2^62 bytes");
  refused({2}, {std::numeric_limits<std::int64_t>::min()}, "2^62 bytes");
  refused(Numbers(33, 1), Numbers(33, 1), "limit of 32");
  refused({2, -1}, {1, 1}, "negative");
  refused({2, 2}, {1}, "needs 2 strides");
  EXPECT_EQ(view_at(0, Dtype::F32, {kBig, 0, kBig}, {1, 1, 1}).size(), 0);
}

}  // namespace
}  // namespace kgen::codegen
