#include "cache/lru.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/support/child.hpp"

namespace kgen::cache {
namespace {

auto giving(int value) {
  return [value] { return std::make_shared<const int>(value); };
}

TEST(Memo, EvictsTheLeastRecentlyUsed) {
  Memo<int> memo(2);
  const auto held = memo.get("b", giving(2)).value;
  EXPECT_TRUE(memo.get("a", giving(1)).made);
  EXPECT_EQ(memo.get("c", giving(3)).evicted, "b");
  EXPECT_EQ(*memo.get("a", giving(-1)).value, 1);
  EXPECT_EQ(memo.get("d", giving(4)).evicted, "c");
  EXPECT_EQ(*held, 2);
}

TEST(Memo, KeepsNeitherAFailureNorNothing) {
  Memo<int> memo(2);
  EXPECT_THROW(memo.get("a", []() -> Memo<int>::Value { throw std::range_error("no"); }),
               std::range_error);
  EXPECT_EQ(memo.get("a", [] { return nullptr; }).value, nullptr);
  EXPECT_FALSE(memo.contains("a"));
  EXPECT_EQ(*memo.get("a", giving(1)).value, 1);
}

/// Keeps a thread inside `make` until it is destroyed.
class PausedMake {
 public:
  PausedMake(Memo<int>& memo, const std::string& key)
      : thread_([this, &memo, key] {
          memo.get(key, [this] {
            step_.add();
            step_.wait_for(2);
            return giving(7)();
          });
        }) {
    step_.wait_for(1);
  }
  PausedMake(const PausedMake&) = delete;
  PausedMake& operator=(const PausedMake&) = delete;
  ~PausedMake() {
    step_.add();
    thread_.join();
  }

 private:
  test::SharedCount step_;
  std::thread thread_;
};

TEST(MemoThreads, ShareOneMakeWhileOtherKeysAreServed) {
  Memo<int> memo(4);
  std::vector<std::future<int>> waiters;
  {
    const PausedMake paused(memo, "slow");
    for (int i = 0; i < 8; ++i) {
      waiters.push_back(
          std::async(std::launch::async, [&] { return *memo.get("slow", giving(-1)).value; }));
    }
    EXPECT_EQ(*memo.get("quick", giving(1)).value, 1);
  }
  for (std::future<int>& waiter : waiters) EXPECT_EQ(waiter.get(), 7);
}

TEST(Memo, AForkedChildDoesNotWaitForItsParent) {
  Memo<int> memo(4);
  const PausedMake paused(memo, "slow");
  EXPECT_EQ(test::Child([&] { return *memo.get("slow", giving(5)).value; }).wait(), 5);
}

}  // namespace
}  // namespace kgen::cache
