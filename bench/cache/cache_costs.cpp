// What a warm disk cache costs: a hit in a small and in a large directory, and the first call of a
// kernel in a new process. The last needs a GPU; without one it stops short of loading the code.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "cache/disk/disk.hpp"
#include "kgen/kgen.hpp"
#include "runtime/engine/engine_core.hpp"
#include "support/fail.hpp"
#include "tests/support/child.hpp"
#include "tests/support/scratch.hpp"

namespace kgen {
namespace {

constexpr std::size_t kEntryBytes = 16'000;  // About that of a flat kernel.
constexpr int kKernels = 21;

template <class Work>
double microseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// A directory with many entries. 100 are asked for; the rest are empty files, which are quick to
/// make.
class FilledCache {
 public:
  explicit FilledCache(int entries) : disk_(scratch_.path(), {200'000, std::uint64_t{1} << 30}) {
    for (int i = 0; i < entries; ++i) {
      const bool asked_for = i % (entries / 100) == 0;
      const cache::Key key(std::to_string(i));
      if (asked_for) {
        disk_.store(key, {key.descriptor, "compiler", std::string(kEntryBytes, 'x')});
        keys_.push_back(key);
      } else {
        test::write_file(disk_.directory().entry_path(key.digest, 0), "");
      }
    }
  }

  double time_a_hit() {
    const cache::Key& key = keys_[random_() % keys_.size()];
    return microseconds([&] {
      if (!disk_.find(key, "compiler").entry) fail<Error>("a stored entry was not found");
    });
  }

 private:
  test::Scratch scratch_;
  cache::DiskCache disk_;
  std::vector<cache::Key> keys_;
  std::mt19937 random_{1};
};

void report_hits() {
  FilledCache small(100);
  FilledCache large(100'000);
  std::vector<double> among_few;
  std::vector<double> among_many;
  for (int i = 0; i < 20'000; ++i) {
    among_few.push_back(small.time_a_hit());
    among_many.push_back(large.time_a_hit());
  }
  fmt::print("disk hit: {:.1f} us among 100 entries, {:.1f} us among 100,000, ratio {:.2f}\n",
             median(among_few), median(among_many), median(among_many) / median(among_few));
}

Elementwise numbered_operation(int number) {
  return {fmt::format("y = {} * a + b", number), {"a", "b"}, {"y"}};
}

std::vector<double> time_first_launches(const Engine& engine) {
  const Context gpu(engine, Device::cuda(0));
  const Buffer in = gpu.allocate(4096);
  const Buffer out = gpu.allocate(4096);
  const View x = in.view(Dtype::F32, {32, 32});
  const View y = out.view(Dtype::F32, {32, 32});
  std::vector<double> times;
  for (int number = 0; number < kKernels; ++number) {
    const Elementwise operation = numbered_operation(number);
    gpu.synchronize();
    times.push_back(microseconds([&] { gpu.run(operation, {x, x}, {y}); }));
  }
  gpu.synchronize();
  return times;
}

std::vector<double> time_first_lookups(const Engine& engine) {
  std::vector<double> times;
  const View x(nullptr, Dtype::F32, {32, 32}, Device::host());
  const std::vector<Input> inputs{x, x};
  const codegen::Operands operands{inputs, {&x, 1}};
  for (int number = 0; number < kKernels; ++number) {
    const Elementwise handle = numbered_operation(number);
    const codegen::Operation& operation = codegen::Operation::of(handle);
    times.push_back(microseconds([&] {
      const codegen::Step step({operation, operands});
      runtime::EngineCore::of(engine)->kernel_for(runtime::request_for(step),
                                                  runtime::Target::sm(90));
    }));
  }
  return times;
}

void report_first_calls() {
  const test::Scratch scratch;
  for (const char* state : {"cold", "warm", "warm", "warm"}) {
    test::Child([&] {
      const Engine engine({.cache_dir = scratch.path()});
      const bool has_gpu = !gpus().empty();
      const std::vector<double> times =
          has_gpu ? time_first_launches(engine) : time_first_lookups(engine);
      fmt::print(
          "{}, {} cache: median {:.0f} us; the process's very first {:.0f} us; compiled {}\n",
          has_gpu ? "first call" : "plan, render and fetch", state, median(times), times.front(),
          engine.counters().compiled);
      return std::fflush(stdout);
    }).wait();
  }
}

}  // namespace
}  // namespace kgen

int main() {
  try {
    kgen::report_first_calls();
    kgen::report_hits();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
