// kgen_soak [--seconds 120] [--expressions 200] [--host]
//
// Eight threads make thousands of distinct calls through tables of 16 kernels, while they record
// and replay batches and graphs of their own. It fails if a result is wrong, or if memory grows
// over the run's last two thirds. Device memory is read for the whole GPU, so nothing else may use
// it.
#include <fmt/core.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "kgen/kgen.hpp"
#include "support/fail.hpp"
#include "tests/support/caller.hpp"

namespace kgen::test {
namespace {

constexpr int kThreads = 8;
constexpr std::int64_t kSide = 96;
constexpr int kCallsPerGraph = 4;
constexpr int kSamples = 24;
constexpr double kAllowedGrowthMiB = 32;

struct Options {
  double seconds = 120;
  int expressions = 200;
  Device device = Device::cuda(0);
};

struct Progress {
  std::atomic<bool> stop{false};
  std::atomic<std::uint64_t> calls{0};
};

class Worker {
 public:
  Worker(Context context, int expressions, unsigned seed)
      : context_(std::move(context)), expressions_(expressions), random_(seed) {
    std::vector<std::int32_t> values(kSide * kSide);
    std::iota(values.begin(), values.end(), 0);
    source_.upload(values.data(), source_.size());
    context_.memset32(total_.data(), 0, 1);
  }

  void replay_batches(Progress& progress) {
    while (!progress.stop) {
      const int step = pick(expressions_);
      const Batch batch =
          context_.record([&](const Context& recorder) { add_to_total(recorder, step); });
      replay_between_calls([&] { context_.run(batch); }, step, progress);
    }
  }

  void replay_own_graphs(Progress& progress) {
    const Current current(context_);
    // Other workers' captures would forbid this one to destroy its graphs.
    const runtime::cuda::RelaxedCapture relaxed(cu());
    while (!progress.stop) {
      const int step = pick(expressions_);
      CallerGraph graph(context_.native_stream());
      add_to_total(context_, step);
      graph.end();
      replay_between_calls([&] { graph.replay(); }, step, progress);
    }
  }

 private:
  void add_to_total(const Context& on, int step) const {
    const View total = total_.view(Dtype::I32, {1});
    for (int i = 0; i < kCallsPerGraph; ++i) on.run(plus(step), {total}, {total});
  }

  /// Goes on long enough for the graph's kernel to be evicted while it is still replayed.
  void replay_between_calls(const std::function<void()>& replay, int step, Progress& progress) {
    for (int round = 0; round < 40 && !progress.stop; ++round) {
      replay();
      expected_total_ += kCallsPerGraph * step;
      check_one_call();
      ++progress.calls;
    }
    std::int32_t found = 0;
    total_.download(&found, sizeof found);
    if (found != expected_total_) fail<Error>("graphs gave {}, not {}", found, expected_total_);
  }

  static Elementwise plus(int constant) {
    return {fmt::format("y = x + {}", constant), {"x"}, {"y"}};
  }
  int pick(std::int64_t count) { return static_cast<int>(random_() % count); }

  /// A dense, row-padded or transposed matrix of a random size.
  void check_one_call() {
    const int constant = pick(expressions_);
    const std::int64_t rows = 64 + 4 * pick(9);
    const std::int64_t columns = 64 + 4 * pick(9);
    const std::array<std::array<std::int64_t, 2>, 3> layouts{
        {{columns, 1}, {kSide, 1}, {1, kSide}}};
    const auto& strides = layouts[pick(layouts.size())];

    const Buffer target = context_.allocate(4 * rows * columns);
    context_.run(plus(constant), {source_.view(Dtype::I32, {rows, columns}, strides)},
                 {target.view(Dtype::I32, {rows, columns})});
    std::vector<std::int32_t> found(rows * columns);
    target.download(found.data(), target.size());
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      const std::int64_t expected = i / columns * strides[0] + i % columns * strides[1] + constant;
      if (found[i] != expected) fail<Error>("element {} is {}, not {}", i, found[i], expected);
    }
  }

  Context context_;
  int expressions_;
  std::mt19937 random_;
  Buffer source_ = context_.allocate(4 * kSide * kSide);
  Buffer total_ = context_.allocate(4);
  std::int32_t expected_total_ = 0;
};

double resident_mib() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

/// How much higher the last third's peak is than the middle third's.
double growth(const std::vector<double>& samples) {
  const auto middle = samples.begin() + kSamples / 3;
  const auto last = middle + kSamples / 3;
  return *std::max_element(last, samples.end()) - *std::max_element(middle, last);
}

bool soak(const Options& options, const std::string& cache) {
  const Engine engine({.cache_dir = cache, .lru_entries = 16});
  const Context shared(engine, options.device);
  const Context lender(engine, options.device);
  Progress progress;
  std::vector<std::future<void>> workers;
  for (unsigned i = 0; i < kThreads; ++i) {
    workers.push_back(std::async(std::launch::async, [&, i] {
      // Each way to have a stream: of a shared context, lent to one, and of a context of one's own.
      const Context lent = lender.with_new_stream();
      Worker worker(i % 3 == 0   ? shared.with_new_stream()
                    : i % 3 == 1 ? shared.on(lent.native_stream())
                                 : Context(engine, options.device),
                    options.expressions, i);
      if (i % 2 == 1 && options.device.is_cuda()) {
        worker.replay_own_graphs(progress);
      } else {
        worker.replay_batches(progress);
      }
    }));
  }

  std::vector<double> host;
  std::vector<double> device;
  for (int sample = 1; sample <= kSamples; ++sample) {
    std::this_thread::sleep_for(std::chrono::duration<double>(options.seconds / kSamples));
    const MemoryUsage usage = shared.memory_usage();
    host.push_back(resident_mib());
    device.push_back(static_cast<double>((usage.device_total - usage.device_free) >> 20));
    fmt::print("{:6.1f} s  {:8} calls  host {:6.1f} MiB  device {:6.0f} MiB\n",
               options.seconds * sample / kSamples, progress.calls.load(), host.back(),
               device.back());
    std::fflush(stdout);
  }
  progress.stop = true;
  for (std::future<void>& worker : workers) worker.get();

  fmt::print(
      "{} calls and as many replays were right; {} kernels; growth: host {:.1f} MiB, device {:.0f} "
      "MiB\n",
      progress.calls.load(), engine.counters().compiled, growth(host), growth(device));
  // The host device's memory is the whole machine's, which other programs use too.
  return !options.device.is_cuda() || std::max(growth(host), growth(device)) <= kAllowedGrowthMiB;
}

Options read_options(int argc, char** argv) {
  const std::array<option, 4> known{{{"seconds", required_argument, nullptr, 's'},
                                     {"expressions", required_argument, nullptr, 'e'},
                                     {"host", no_argument, nullptr, 'h'},
                                     {}}};
  Options options;
  for (int found = 0; (found = getopt_long(argc, argv, "", known.data(), nullptr)) != -1;) {
    if (found == 's') options.seconds = std::stod(optarg);
    if (found == 'e') options.expressions = std::max(1, std::stoi(optarg));
    if (found == 'h') options.device = Device::host();
    if (found == '?') fail("usage: kgen_soak [--seconds N] [--expressions N] [--host]");
  }
  return options;
}

}  // namespace
}  // namespace kgen::test

// NOLINTNEXTLINE(bugprone-exception-escape): an unforeseen error should end the program loudly.
int main(int argc, char** argv) {
  const auto cache = std::filesystem::temp_directory_path() / fmt::format("kgen-soak-{}", getpid());
  bool passed = false;
  try {
    passed = kgen::test::soak(kgen::test::read_options(argc, argv), cache.string());
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  std::filesystem::remove_all(cache);
  return passed ? 0 : 1;
}
