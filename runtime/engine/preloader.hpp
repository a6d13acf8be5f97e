#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/engine/fallback.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Calls `compile` with each number below `count`, on as many threads as NVRTC can use.
void compile_in_parallel(std::size_t count, const std::function<void(std::size_t)>& compile);

/// Fetches lists of kernels on several threads.
class Preloader {
 public:
  Preloader(KernelStore& store, Fallback& kernels) : store_(store), kernels_(kernels) {}
  Preloader(const Preloader&) = delete;
  Preloader& operator=(const Preloader&) = delete;

  /// Waits for the compiles that have begun, and drops the rest.
  ~Preloader();

  /// As Engine::preload. Returns a manifest line for each call that needed a kernel which no
  /// earlier call did, so that a context can load them all.
  std::vector<std::string> preload(const std::string& path, Target target);
  std::vector<std::string> preload(const std::shared_ptr<const cache::Bundle>& bundle,
                                   Target target);
  std::future<void> compile_ahead(std::vector<std::string> calls, Target target);

 private:
  class FirstError;

  struct Task {
    std::unique_ptr<std::future<void>> finished;
    pid_t process;
  };

  std::vector<std::string> fetch_manifest(codegen::ManifestReader& reader, Target target);
  void fetch_all(const KernelList& list, Target target, FirstError& error);

  KernelStore& store_;
  Fallback& kernels_;
  std::atomic<bool> stopping_{false};
  Mutex mutex_;
  std::list<Task> tasks_;
};

}  // namespace kgen::runtime
