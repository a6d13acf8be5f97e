#pragma once

#include <functional>
#include <future>
#include <latch>
#include <vector>

namespace kgen::test {

/// Starts `work(0)`, `work(1)` and so on together, waits for all, and rethrows what one throws.
inline void on_threads(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, [&, i] {
      start.arrive_and_wait();
      work(i);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace kgen::test
