#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>

#include "codegen/kernels/family.hpp"
#include "codegen/manifest/manifest.hpp"
#include "kgen/inspection.hpp"
#include "runtime/engine/settings.hpp"
#include "runtime/inspect/trace.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/sample_data.hpp"

namespace kgen::cli {
namespace {

constexpr std::size_t kBatches = 5;
constexpr int kCallsPerBatch = 10;
constexpr int kWarmUpCalls = 3;

/// Operands start at multiples of this, as large allocations of their own would.
constexpr std::size_t kOperandSpacing = std::size_t{2} << 20;

struct BenchCase {
  std::string name;
  std::string group;
  std::uint64_t count;
  codegen::CallSpec call;
  std::size_t bytes = 0;  ///< Traffic: each distinct element of each operand, once.
  std::string family{};
  std::vector<std::size_t> offsets{};  ///< Of each operand in the shared allocation.
  std::size_t footprint = 0;

  double seconds = 0;
  double memcpy_seconds = 0;

  double share() const { return memcpy_seconds / seconds; }
};

std::size_t spaced(std::size_t bytes) {
  return (bytes + kOperandSpacing - 1) / kOperandSpacing * kOperandSpacing;
}

std::size_t distinct_bytes(const codegen::OperandSpec& operand) {
  if (operand.scalar) return 0;
  double bytes = static_cast<double>(size_of(operand.dtype));
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.strides[axis] != 0) bytes *= static_cast<double>(operand.shape[axis]);
  }
  // Sliding windows reach the same elements again.
  return static_cast<std::size_t>(std::min(bytes, static_cast<double>(operand.storage_bytes())));
}

/// Of an indexed operand, each position of the call reaches one element for each place that
/// subscripts it.
std::size_t bytes_reached(const codegen::Call& call, std::size_t i,
                          const codegen::OperandSpec& operand) {
  const std::size_t all = distinct_bytes(operand);
  if (!call.operation.is_indexed(i)) return all;
  const std::size_t places = std::max<std::size_t>(call.operation.analysis.subscripts.places(i), 1);
  const double most = static_cast<double>(call.domain.count()) *
                      static_cast<double>(places * size_of(operand.dtype));
  return static_cast<std::size_t>(std::min(most, static_cast<double>(all)));
}

Elementwise with_exact(const Elementwise& handle) {
  const codegen::Operation& operation = codegen::Operation::of(handle);
  ElementwiseOptions options = operation.options;
  options.exact = true;
  Elementwise exact =
      operation.builtin.empty()
          ? Elementwise(operation.expression, operation.inputs, operation.outputs, options)
          : Elementwise::builtin(operation.builtin, options);
  if (!operation.kernel_name.empty()) exact = exact.named(operation.kernel_name);
  return operation.axes.empty() ? exact : exact.over(operation.axes);
}

/// The median time of one call of `work`.
template <class Work>
double median_seconds(const Context& context, Work work) {
  for (int i = 0; i < kWarmUpCalls; ++i) work();
  std::vector<Event> marks{context.record_event()};
  for (std::size_t batch = 0; batch < kBatches; ++batch) {
    for (int i = 0; i < kCallsPerBatch; ++i) work();
    marks.push_back(context.record_event());
  }
  std::array<double, kBatches> times{};
  for (std::size_t i = 0; i < kBatches; ++i) times[i] = marks[i + 1].since(marks[i]).count();
  context.synchronize();
  std::sort(times.begin(), times.end());
  return times[kBatches / 2] / kCallsPerBatch;
}

class Bench {
 public:
  explicit Bench(const BenchArguments& arguments)
      : arguments_(arguments),
        min_bytes_(runtime::parse_size(arguments.min_bytes, "--min-bytes")) {}

  int run() {
    const Device device = parse_device(arguments_.device);
    for (const std::string& path : arguments_.manifests) read(path);
    if (cases_.empty()) fail("no call is left to time");
    const Context context(engine_, device);
    compile_all(context);
    measure_all(context);
    if (!cases_.empty()) summarise(context.properties());
    return status_;
  }

 private:
  /// Runs `step`. If it fails, says so and lets the other cases go on.
  template <class Step>
  bool attempt(const std::string& where, Step step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      note(where + error.what());
      status_ = std::max(status_, status_of(error));
      ++failed_;
      return false;
    }
  }

  void read(const std::string& path) {
    codegen::ManifestReader reader =
        path == "-" ? codegen::ManifestReader(std::cin, "stdin") : codegen::ManifestReader(path);
    for (;;) {
      std::optional<codegen::ManifestEntry> entry;
      if (!attempt("", [&] { entry = reader.next(); })) continue;
      if (!entry) return;
      if (entry->call() == nullptr || entry->multi || !selected(*entry)) continue;
      const std::string where = reader.where();
      attempt(where + ": ", [&] {
        if (!entry->sizes.empty())
          fail(R"(a line with "sizes" cannot be timed; write a line for each size)");
        add({entry->name.empty() ? where.substr(where.rfind('/') + 1) : entry->name, entry->group,
             entry->count, *entry->call()});
      });
    }
  }

  bool selected(const codegen::ManifestEntry& entry) const {
    const auto matches = [&entry](const std::string& filter) {
      return entry.name.find(filter) != std::string::npos || entry.group == filter;
    };
    const std::vector<std::string>& filters = arguments_.filters;
    return filters.empty() || std::any_of(filters.begin(), filters.end(), matches);
  }

  void add(BenchCase item) {
    codegen::CallSpec& call = item.call;
    if (arguments_.exact) call.operation = with_exact(call.operation);
    const codegen::OwnedOperands unbound = call.bind_placeholders();
    const codegen::Call whole(codegen::Operation::of(call.operation), unbound.operands());
    for (const auto* operands : {&call.inputs, &call.outputs}) {
      for (const codegen::OperandSpec& operand : *operands) {
        item.bytes += bytes_reached(whole, item.offsets.size(), operand);
        item.offsets.push_back(item.footprint);
        item.footprint += spaced(operand.storage_bytes());
      }
    }
    if (item.bytes < min_bytes_) return;
    item.footprint = std::max(item.footprint, 2 * spaced(item.bytes / 2));

    const Inspection inspection(engine_, call.operation, unbound.inputs, unbound.outputs, {"host"});
    const auto steps = runtime::Trace::of(inspection).schedule.steps();
    if (steps.empty()) return;
    item.family = steps.back().plan.variant.traversal.family->name;
    cases_.push_back(std::move(item));
  }

  /// On several threads. A call that does not compile fails again, and is reported, when it is run.
  void compile_all(const Context& context) const {
    std::vector<std::string> lines;
    for (const BenchCase& item : cases_)
      lines.push_back(codegen::format_manifest_line({item.call}));
    engine_.compile_ahead(std::move(lines), arch_name(context.properties())).wait();
  }

  void measure_all(const Context& context) {
    std::size_t largest = 0;
    for (const BenchCase& item : cases_) {
      if (item.footprint > largest && context.would_fit(item.footprint)) largest = item.footprint;
      name_width_ = std::max(name_width_, item.name.size());
    }
    const Buffer memory = context.allocate(largest);
    if (!arguments_.json) {
      print_text("{:<{}}  {:<8}{:>10}{:>11}{:>9}{:>8}\n", "call", name_width_, "shape", "MB", "us",
                 "GB/s", "share");
    }
    std::vector<BenchCase> measured;
    for (BenchCase& item : cases_) {
      if (!attempt(item.name + ": ", [&] { measure(context, memory, item); })) continue;
      if (!arguments_.json) print_row(item);
      measured.push_back(std::move(item));
    }
    cases_ = std::move(measured);
  }

  static void measure(const Context& context, const Buffer& memory, BenchCase& item) {
    if (item.footprint > memory.size()) {
      fail<OutOfMemory>("its {} bytes do not fit the device", item.footprint);
    }
    auto* const base = static_cast<std::byte*>(memory.data());
    std::vector<void*> storage;
    for (const std::size_t offset : item.offsets) storage.push_back(base + offset);
    for (std::size_t i = 0; i < item.call.inputs.size(); ++i) {
      const codegen::OperandSpec& input = item.call.inputs[i];
      if (!input.scalar) fill_input(context, storage[i], input.storage_bytes(), item.call, i, i);
    }
    const codegen::OwnedOperands bound = item.call.bind(storage, context.device());
    item.seconds = median_seconds(
        context, [&] { context.run(item.call.operation, bound.inputs, bound.outputs); });

    const std::size_t half = item.bytes / 2;
    fill_with_samples(context, base, half, Dtype::F32, 0);
    item.memcpy_seconds =
        median_seconds(context, [&] { context.copy_bytes_async(base + spaced(half), base, half); });
  }

  void print_row(const BenchCase& item) const {
    const auto bytes = static_cast<double>(item.bytes);
    print_text("{:<{}}  {:<8}{:>10.1f}{:>11.1f}{:>9.1f}{:>8.3f}\n", item.name, name_width_,
               item.family, bytes / 1e6, item.seconds * 1e6, bytes / item.seconds / 1e9,
               item.share());
    std::fflush(stdout);
  }

  void summarise(const DeviceProperties& device) const {
    double log_sum = 0;
    double weighted_sum = 0;
    double weights = 0;
    const BenchCase* worst = cases_.data();
    Json rows = Json::array();
    for (const BenchCase& item : cases_) {
      const double weight = static_cast<double>(item.bytes) * static_cast<double>(item.count);
      log_sum += std::log(item.share());
      weighted_sum += weight * item.share();
      weights += weight;
      if (item.share() < worst->share()) worst = &item;
      rows.push_back({{"name", item.name},
                      {"group", item.group},
                      {"shape", item.family},
                      {"bytes", item.bytes},
                      {"count", item.count},
                      {"seconds", item.seconds},
                      {"memcpy_seconds", item.memcpy_seconds},
                      {"share", item.share()}});
    }
    const double geometric_mean = std::exp(log_sum / static_cast<double>(cases_.size()));

    if (arguments_.json) {
      print_text("{}\n",
                 one_line({{"device", name_of(device.device)},
                           {"device_name", device.name},
                           {"cases", rows},
                           {"failed", failed_},
                           {"compiled", engine_.counters().compiled},
                           {"geometric_mean", geometric_mean},
                           {"weighted_mean", weights > 0 ? Json(weighted_sum / weights) : Json()},
                           {"worst", worst->share()},
                           {"worst_name", worst->name}}));
    } else {
      print_text("\nShare of memcpy over {} calls on {}:\n", cases_.size(), device.name);
      print_text("  geometric mean               {:.3f}\n", geometric_mean);
      print_text(
          "  weighted by bytes and count  {}\n",
          weights > 0 ? fmt::format("{:.3f}", weighted_sum / weights) : "none: every count is 0");
      print_text("  worst                        {:.3f} ({})\n", worst->share(), worst->name);
    }
  }

  BenchArguments arguments_;
  std::uint64_t min_bytes_;
  Engine engine_;
  std::vector<BenchCase> cases_;
  std::size_t name_width_ = 4;
  std::size_t failed_ = 0;
  int status_ = kDone;
};

}  // namespace

int bench_command(const BenchArguments& arguments) {
  return Bench(arguments).run();
}

}  // namespace kgen::cli
