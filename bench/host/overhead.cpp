// kgen's own share of a call's host time, against a driver that does nothing. It needs no GPU.
#include <benchmark/benchmark.h>

#include <vector>

#include "bench/host/null_driver.hpp"
#include "kgen/kgen.hpp"

namespace kgen::bench {
namespace {

/// Far more than a context remembers.
constexpr std::int64_t kSizes = 2048;

enum class Layout : std::uint8_t { Flat, Broadcast, Transposed };

Context null_gpu() {
  static const Engine engine;
  return {engine, Device::cuda(0)};
}

const Elementwise& add() {
  static const Elementwise operation = Elementwise::builtin("add");
  return operation;
}

/// Nothing reads the memory, so none need exist.
void* address(std::uintptr_t number) {
  return reinterpret_cast<void*>(number << 40);
}

OperandSet operands(Layout layout, std::int64_t rows) {
  const auto view = [&](std::uintptr_t number, Dims strides) {
    return View(address(number), Dtype::F32, {8, rows, 256}, strides, Device::cuda(0));
  };
  const View x = view(1, {rows * 256, 256, 1});
  const View other = layout == Layout::Flat        ? x.at(address(2))
                     : layout == Layout::Broadcast ? view(2, {0, 0, 1})
                                                   : view(2, {rows * 256, 1, rows});
  return {{x, other}, {x.at(address(3))}};
}

void repeated_call(benchmark::State& state, Layout layout) {
  const Context gpu = null_gpu();
  const OperandSet set = operands(layout, 256);
  gpu.run(add(), set.inputs, set.outputs);
  for ([[maybe_unused]] auto iteration : state) gpu.run(add(), set.inputs, set.outputs);
}
BENCHMARK_CAPTURE(repeated_call, flat, Layout::Flat)->Threads(1)->Threads(8);
BENCHMARK_CAPTURE(repeated_call, transposed, Layout::Transposed);

void new_sizes(benchmark::State& state, Layout layout) {
  const Context gpu = null_gpu();
  std::vector<OperandSet> sets;
  for (std::int64_t i = 0; i < kSizes; ++i) {
    const OperandSet& set = sets.emplace_back(operands(layout, 256 + 4 * i));
    gpu.run(add(), set.inputs, set.outputs);
  }
  std::size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const OperandSet& set = sets[next++ % kSizes];
    gpu.run(add(), set.inputs, set.outputs);
  }
}
BENCHMARK_CAPTURE(new_sizes, flat, Layout::Flat)->Threads(1)->Threads(8);
BENCHMARK_CAPTURE(new_sizes, broadcast, Layout::Broadcast);
BENCHMARK_CAPTURE(new_sizes, transposed, Layout::Transposed);

void prepared_call(benchmark::State& state) {
  const Context gpu = null_gpu();
  const OperandSet set = operands(Layout::Transposed, 256);
  const Prepared call = gpu.prepare(add(), set.inputs, set.outputs);
  for ([[maybe_unused]] auto iteration : state)
    gpu.run(call, {address(4), address(5)}, {address(6)});
}
BENCHMARK(prepared_call);

void many_tensors(benchmark::State& state) {
  const Context gpu = null_gpu();
  std::vector<OperandSet> sets;
  for (std::int64_t i = 1; i <= state.range(); ++i) {
    const View y(address(2 * i), Dtype::F32, {100 * i}, Device::cuda(0));
    sets.push_back({{y, y.at(address(2 * i + 1))}, {y}});
  }
  gpu.run_many(add(), sets);
  for ([[maybe_unused]] auto iteration : state) gpu.run_many(add(), sets);
}
BENCHMARK(many_tensors)->Arg(300);

void allocate_and_free(benchmark::State& state) {
  const Context gpu = null_gpu();
  for ([[maybe_unused]] auto iteration : state) gpu.allocate(1 << 20);
}
BENCHMARK(allocate_and_free);

}  // namespace
}  // namespace kgen::bench

int main(int argc, char** argv) {
  kgen::bench::use_null_driver();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
