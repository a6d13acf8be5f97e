// What launching costs on a real GPU: the host's time for each kind of call beside the bare
// driver's, and the device's time for chains and batches of small kernels.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <vector>

#include "codegen/kernels/family.hpp"
#include "kgen/kgen.hpp"
#include "runtime/engine/engine_core.hpp"
#include "tests/support/caller.hpp"

namespace kgen::bench {
namespace {

using Clock = std::chrono::steady_clock;
using test::cu;
using test::must;

constexpr std::int64_t kSmall = 256;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

struct Contender {
  std::string name;
  std::function<void()> call;
};

/// Prints each one's median host time a call, and how it compares with the first's. They take
/// turns, in bursts too short to fill the driver's queue.
void race(const Context& gpu, const std::vector<Contender>& contenders) {
  constexpr int kBurst = 200;
  constexpr int kRounds = 201;
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      gpu.synchronize();
      const auto start = Clock::now();
      for (int call = 0; call < kBurst; ++call) contenders[i].call();
      samples[i].push_back(microseconds_since(start) / kBurst);
    }
  }
  const double base = median(samples.front());
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const double time = median(samples[i]);
    fmt::print("  {:<44}{:7.3f} us  {:+7.3f}  {:5.2f}x\n", contenders[i].name, time, time - base,
               time / base);
  }
}

/// The kernel that kgen would launch for a call, loaded and launched by hand.
class BareKernel {
 public:
  BareKernel(const Engine& engine, const Context& gpu, const Elementwise& operation,
             codegen::Operands operands)
      : stream_(static_cast<CUstream>(gpu.native_stream())),
        step_({codegen::Operation::of(operation), operands}),
        config_(codegen::launch_config(step_.plan,
                                       {static_cast<unsigned>(gpu.properties().multiprocessors)})) {
    const auto image = runtime::EngineCore::of(engine)
                           ->kernel_for(runtime::request_for(step_),
                                        runtime::Target::sm(gpu.properties().architecture))
                           .image;
    CUmodule module = nullptr;
    must(
        api_.ModuleLoadData(&module, (image->binary.empty() ? image->ptx : image->binary).c_str()));
    must(api_.ModuleGetFunction(&function_, module, image->name.c_str()));
  }

  void launch() {
    void* parameter = step_.plan.arguments.words().data();
    api_.LaunchKernel(function_, static_cast<unsigned>(config_.blocks), 1, 1, config_.threads, 1, 1,
                      0, stream_, &parameter, nullptr);
  }

 private:
  const runtime::cuda::Driver& api_ = cu();
  CUstream stream_;
  codegen::Step step_;
  codegen::LaunchConfig config_;
  CUfunction function_ = nullptr;
};

enum class Layout : std::uint8_t { Flat, Broadcast, Transposed };

/// Times an add whose second input has the layout.
void host_time(const Engine& engine, const Context& gpu, Layout layout, std::string_view title) {
  constexpr std::int64_t kSizes = 2048;  // Far more than a context remembers.
  constexpr std::int64_t kColumns = 64;
  constexpr std::int64_t kMostRows = 64 + 4 * kSizes;
  const Context plain(engine, gpu.device(),
                      {.native_stream = gpu.native_stream(), .dependent_launch = false});
  const Elementwise add = Elementwise::builtin("add");
  const Buffer memory = gpu.allocate(3 * sizeof(float) * kMostRows * kColumns);
  std::vector<OperandSet> sized;
  for (std::int64_t rows = 64; rows < kMostRows; rows += 4) {
    const auto operand = [&](std::int64_t which, Dims strides) {
      return memory.view(Dtype::F32, {rows, kColumns}, strides, which * kMostRows * kColumns);
    };
    const View other = layout == Layout::Flat        ? operand(1, {kColumns, 1})
                       : layout == Layout::Broadcast ? operand(1, {0, 1})
                                                     : operand(1, {1, rows});
    sized.push_back({{operand(0, {kColumns, 1}), other}, {operand(2, {kColumns, 1})}});
  }
  const OperandSet& same = sized.front();
  void* const a = memory.data();
  const void* const b = same.inputs[1].view()->data();
  void* const y = const_cast<void*>(same.outputs[0].data());

  BareKernel bare(engine, gpu, add, {same.inputs, same.outputs});
  std::vector<Contender> contenders{{"bare cuLaunchKernel", [&] { bare.launch(); }}};
  std::size_t next = 0;
  for (const Context* context : {&gpu, &plain}) {
    const std::string mode = context == &gpu ? "" : ", no dependent launch";
    for (const OperandSet& set : sized) context->run(add, set.inputs, set.outputs);
    const Prepared prepared = context->prepare(add, same.inputs, same.outputs);
    contenders.push_back({"prepared" + mode, [=] { context->run(prepared, {a, b}, {y}); }});
    contenders.push_back(
        {"repeated" + mode, [&, context] { context->run(add, same.inputs, same.outputs); }});
    contenders.push_back({"new sizes" + mode, [&, context] {
                            const OperandSet& set = sized[next++ % kSizes];
                            context->run(add, set.inputs, set.outputs);
                          }});
  }
  fmt::print("host time of a {} f32 add\n", title);
  race(gpu, contenders);
}

void allocation_time(const Context& gpu) {
  constexpr std::size_t kBytes = 1 << 20;
  const runtime::cuda::Driver& api = cu();
  CUmemPoolProps wanted{};
  wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemoryPool pool = nullptr;
  must(api.MemPoolCreate(&pool, &wanted));
  cuuint64_t keep = ~cuuint64_t{0};
  must(api.MemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
  auto* const stream = static_cast<CUstream>(gpu.native_stream());

  fmt::print("host time to allocate and free 1 MiB\n");
  race(gpu, {{"the driver's pair",
              [&] {
                CUdeviceptr address = 0;
                api.MemAllocFromPoolAsync(&address, kBytes, pool, stream);
                api.MemFreeAsync(address, stream);
              }},
             {"kgen", [&] { gpu.allocate(kBytes); }}});
  api.MemPoolDestroy(pool);
}

/// The median device time of `work`, divided by `count`.
double device_microseconds(const Context& gpu, int count, const std::function<void()>& work) {
  std::vector<double> samples;
  for (int round = 0; round < 11; ++round) {
    const Event start = gpu.record_event();
    work();
    samples.push_back(gpu.record_event().since(start).count() * 1e6 / count);
  }
  return median(samples);
}

void chain_time(const Engine& engine, Device device) {
  const Elementwise add = Elementwise::builtin("add");
  const Context dependent(engine, device);
  const Context plain(engine, device, {.dependent_launch = false});
  fmt::print("device time of each kernel in a chain of y += 1, in us\n");
  fmt::print("  {:>10}{:>12}{:>12}{:>18}{:>14}\n", "elements", "dependent", "plain",
             "dependent batch", "plain batch");
  for (const std::int64_t size : {kSmall, kSmall << 6, kSmall << 12, kSmall << 15, kSmall << 18}) {
    const int count = size > (1 << 20) ? 50 : 500;
    const Buffer memory = plain.allocate(4 * size);
    const View y = memory.view(Dtype::F32, {size});
    plain.fill(y, 0.0F);
    plain.synchronize();
    const auto chain = [&](const Context& gpu) {
      for (int i = 0; i < count; ++i) gpu.run(add, {y, 1.0F}, {y});
    };
    const auto direct = [&](const Context& gpu) {
      return device_microseconds(gpu, count, [&] { chain(gpu); });
    };
    const auto batched = [&](const Context& gpu) {
      const Batch batch = gpu.record(chain);
      return device_microseconds(gpu, count, [&] { gpu.run(batch); });
    };
    fmt::print("  {:>10}{:>12.2f}{:>12.2f}{:>18.2f}{:>14.2f}\n", size, direct(dependent),
               direct(plain), batched(dependent), batched(plain));
  }
}

/// Each sample is a new engine and context on an idle GPU, from the call until it has been queued.
void first_call_time(Device device) {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("kgen-launch-costs-{}", getpid());
  std::vector<double> samples;
  for (int round = 0; round < 22; ++round) {
    const Context gpu(Engine({.cache_dir = folder.string()}), device);
    const Buffer memory = gpu.allocate(4 * kSmall);
    const View y = memory.view(Dtype::F32, {kSmall});
    const Elementwise operation("y = 3 * x + 1", {"x"}, {"y"});
    gpu.synchronize();
    const auto start = Clock::now();
    gpu.run(operation, {y}, {y});
    samples.push_back(microseconds_since(start));
  }
  std::filesystem::remove_all(folder);
  fmt::print(
      "first call of a flat kernel\n  compiled {:.1f} ms, from a warm disk cache {:.3f} ms\n",
      samples.front() / 1e3, median({samples.begin() + 1, samples.end()}) / 1e3);
}

}  // namespace
}  // namespace kgen::bench

// NOLINTNEXTLINE(bugprone-exception-escape): an unforeseen error should end the program loudly.
int main() try {
  const kgen::Engine engine;
  const kgen::Context gpu(engine, kgen::Device::cuda(0));
  const kgen::test::Current current(gpu);
  fmt::print("{}\n", gpu.properties().name);
  using kgen::bench::Layout;
  kgen::bench::host_time(engine, gpu, Layout::Flat, "flat");
  kgen::bench::host_time(engine, gpu, Layout::Broadcast, "broadcast");
  kgen::bench::host_time(engine, gpu, Layout::Transposed, "transposed");
  kgen::bench::allocation_time(gpu);
  kgen::bench::chain_time(engine, gpu.device());
  kgen::bench::first_call_time(gpu.device());
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
