#pragma once

#include <sys/types.h>

#include <atomic>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/engine/kernel_list.hpp"
#include "runtime/engine/kernel_store.hpp"

namespace kgen::runtime {

/// Fetches lists of kernels on several threads. Its public functions are EngineCore's.
class Preloader {
 public:
  explicit Preloader(KernelStore& store) : store_(store) {}
  Preloader(const Preloader&) = delete;
  Preloader& operator=(const Preloader&) = delete;

  /// Waits for the compiles that have begun, and drops the rest.
  ~Preloader();

  std::vector<std::string> preload(const std::string& path, Target target);
  std::future<void> compile_ahead(std::vector<std::string> calls, Target target);

 private:
  class FirstError;

  struct Task {
    std::unique_ptr<std::future<void>> finished;
    pid_t process;
  };

  void fetch_all(const KernelList& list, Target target, FirstError& error);
  void fetch_calls(const std::vector<std::string>& calls, Target target);

  KernelStore& store_;
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::list<Task> tasks_;
};

}  // namespace kgen::runtime
