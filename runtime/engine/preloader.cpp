#include "runtime/engine/preloader.hpp"

#include <unistd.h>

#include <algorithm>
#include <exception>
#include <sstream>

#include "runtime/engine/call_list.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {
namespace {

/// NVRTC gains nothing from more threads of one process.
constexpr std::size_t kMostCompileThreads = 4;

}  // namespace

void compile_in_parallel(std::size_t count, const std::function<void(std::size_t)>& compile) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) compile(i);
  };
  const std::size_t threads =
      std::min<std::size_t>({kMostCompileThreads, std::thread::hardware_concurrency(), count});
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < threads; ++i) helpers.push_back(run_in_background(work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

/// Lets the rest of a list be done after one item has failed. Thread-safe.
class Preloader::FirstError {
 public:
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error&) {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  Mutex mutex_;
  std::exception_ptr error_;
};

Preloader::~Preloader() {
  stopping_ = true;
  for (Task& task : tasks_) {
    // A forked child has no such thread to wait for.
    if (task.process != getpid()) std::ignore = task.finished.release();
  }
  tasks_.clear();
}

std::vector<std::string> Preloader::preload(const std::string& path, Target target) {
  CallReader reader(path);
  if (!target.is_host() && cache::Bundle::is_bundle(path)) store_.tiers().add_bundle(path);
  return fetch_manifest(reader.manifest(), target);
}

std::vector<std::string> Preloader::preload(const std::shared_ptr<const cache::Bundle>& bundle,
                                            Target target) {
  if (!target.is_host()) store_.tiers().add_bundle(bundle);
  return fetch_manifest(CallReader(bundle).manifest(), target);
}

std::vector<std::string> Preloader::fetch_manifest(codegen::ManifestReader& reader, Target target) {
  KernelList list(KernelList::Generals::With);
  FirstError error;
  for (bool more = true; more;) {
    error.attempt([&] {
      const std::optional<codegen::ManifestEntry> entry = reader.next();
      more = entry.has_value();
      try {
        if (entry && (entry->call() != nullptr || !target.is_host())) list.add(*entry);
      } catch (const InvalidArgument& cause) {
        fail("{}: {}", reader.where(), cause.what());
      } catch (const CompileError& cause) {
        fail<CompileError>("{}: {}", reader.where(), cause.what());
      }
    });
  }
  fetch_all(list, target, error);
  error.rethrow();

  std::vector<std::string> lines;
  for (const KernelList::Kernel& kernel : list.kernels()) {
    if (kernel.general) continue;
    if (lines.empty() || lines.back() != kernel.line) lines.push_back(kernel.line);
  }
  return lines;
}

std::future<void> Preloader::compile_ahead(std::vector<std::string> calls, Target target) {
  // The future of std::async would block the caller who drops it, so the engine keeps that one.
  const auto work =
      std::make_shared<std::packaged_task<void()>>([this, calls = std::move(calls), target] {
        std::istringstream manifest(joined_lines(calls));
        codegen::ManifestReader reader(manifest, "manifest");
        fetch_manifest(reader, target);
      });
  std::future<void> outcome = work->get_future();

  const std::lock_guard lock(mutex_);
  tasks_.remove_if([](const Task& task) {
    return task.process == getpid() &&
           task.finished->wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  tasks_.push_back(
      {std::make_unique<std::future<void>>(run_in_background([work] { (*work)(); })), getpid()});
  return outcome;
}

void Preloader::fetch_all(const KernelList& list, Target target, FirstError& error) {
  compile_in_parallel(list.kernels().size(), [&](std::size_t i) {
    error.attempt([&] {
      if (stopping_) fail<Unavailable>("the engine was destroyed before its kernels were ready");
      if (list.kernels()[i].general) {
        kernels_.bundled(list.kernels()[i].program, target);
      } else {
        kernels_.best_kernel(list.request(i), target);
      }
    });
  });
}

}  // namespace kgen::runtime
