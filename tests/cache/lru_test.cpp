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

TEST(LruCache, EvictsTheLeastRecentlyUsed) {
  LruCache<int> lru(2);
  const auto held = lru.get("b", giving(2)).value;
  EXPECT_TRUE(lru.get("a", giving(1)).made);
  EXPECT_EQ(lru.get("c", giving(3)).evicted, "b");
  EXPECT_EQ(*lru.get("a", giving(-1)).value, 1);
  EXPECT_EQ(lru.get("d", giving(4)).evicted, "c");
  EXPECT_EQ(*held, 2);
}

TEST(LruCache, KeepsNeitherAFailureNorNothing) {
  LruCache<int> lru(2);
  EXPECT_THROW(lru.get("a", []() -> LruCache<int>::Value { throw std::range_error("no"); }),
               std::range_error);
  EXPECT_EQ(lru.get("a", [] { return nullptr; }).value, nullptr);
  EXPECT_FALSE(lru.contains("a"));
  EXPECT_EQ(*lru.get("a", giving(1)).value, 1);
}

/// Keeps a thread inside `make` until it is destroyed.
class PausedMake {
 public:
  PausedMake(LruCache<int>& lru, const std::string& key)
      : thread_([this, &lru, key] {
          lru.get(key, [this] {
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
  LruCache<int> lru(4);
  std::vector<std::future<int>> waiters;
  {
    const PausedMake paused(lru, "slow");
    for (int i = 0; i < 8; ++i) {
      waiters.push_back(
          std::async(std::launch::async, [&] { return *lru.get("slow", giving(-1)).value; }));
    }
    EXPECT_EQ(*lru.get("quick", giving(1)).value, 1);
  }
  for (std::future<int>& waiter : waiters) EXPECT_EQ(waiter.get(), 7);
}

TEST(LruCache, AForkedChildDoesNotWaitForItsParent) {
  LruCache<int> lru(4);
  const PausedMake paused(lru, "slow");
  EXPECT_EQ(test::Child([&] { return *lru.get("slow", giving(5)).value; }).wait(), 5);
}

}  // namespace
}  // namespace kgen::cache
