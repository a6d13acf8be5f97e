#include "codegen/plan/plan.hpp"

#include <algorithm>
#include <cstring>

#include "codegen/kernels/pointwise.hpp"
#include "codegen/kernels/tiled/tile_axes.hpp"
#include "codegen/kernels/tiled/tiled.hpp"
#include "codegen/plan/arguments.hpp"
#include "codegen/plan/layout.hpp"
#include "codegen/plan/tuning.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

/// What 32-bit indices may count to. It leaves room for the last block's or tile's overshoot.
constexpr std::int64_t kNarrowLimit = (std::int64_t{1} << 31) - (1 << 20);

constexpr unsigned kWarpThreads = 32;

bool needs_wide_indices(const Layout& layout) noexcept {
  return layout.count > kNarrowLimit || std::any_of(layout.operands.begin(), layout.operands.end(),
                                                    [](const OperandLayout& track) {
                                                      return track.high > kNarrowLimit ||
                                                             track.low < -kNarrowLimit;
                                                    });
}

/// The Shape of templates/access/element_index.cuh, with room for `capacity` axes.
void put_shape(const View& output, std::size_t capacity, GeometryWriter& geometry) noexcept {
  geometry.put(output.rank());
  std::int64_t stride = output.size();
  for (const std::int64_t extent : output.shape()) {
    stride /= extent;
    geometry.put_divider(stride);
    geometry.put_divider(extent);
    geometry.put(extent);
  }
  geometry.put_zeros(5 * (capacity - output.rank()));
}

std::uint64_t* put_pointer(std::uint64_t* word, const View& view) noexcept {
  *word = reinterpret_cast<std::uintptr_t>(view.data());
  return word + 1;
}

std::uint64_t* put_scalar(std::uint64_t* word, const Scalar& scalar) noexcept {
  std::memcpy(word, scalar.bits().data(), sizeof *word);
  if (scalar.dtype() != Dtype::C128) return word + 1;
  std::memcpy(word + 1, scalar.bits().data() + sizeof *word, sizeof *word);
  return word + 2;
}

std::uint64_t* put_operands(std::uint64_t* word, Operands operands) noexcept {
  for (const Input& input : operands.inputs) {
    const View* view = input.view();
    word = view != nullptr ? put_pointer(word, *view) : put_scalar(word, *input.scalar());
  }
  for (const View& output : operands.outputs) word = put_pointer(word, output);
  return word;
}

}  // namespace

Plan make_plan(const Operation& operation, Operands operands, Specialisation specialisation) {
  Plan plan;
  for (const Input& input : operands.inputs) plan.variant.operands.push_back({input.dtype()});
  for (const View& output : operands.outputs) plan.variant.operands.push_back({output.dtype()});

  std::uint64_t* word = put_operands(plan.arguments.data(), operands);
  if (operation.can_fail) word = std::fill_n(word, kCheckReportWords, 0);
  plan.geometry_start = word - plan.arguments.data();
  plan.arguments.resize(plan.geometry_start);

  Layout layout = make_layout(operands, operation.uses_index);
  const bool general = specialisation == Specialisation::General;
  WalkVariant& walk = plan.variant.walk;
  walk.index64 = general || needs_wide_indices(layout);
  walk.exact = !general && operation.options.exact;

  GeometryWriter geometry(plan.arguments, walk.index64);
  if (general) {
    plan_general(layout, plan, geometry);
  } else if (const std::optional<TileAxes> tile_axes = find_tile_axes(layout);
             !tile_axes || !plan_tiled(layout, *tile_axes, plan, geometry)) {
    plan_sweep(layout, plan, geometry);
  }

  if (operation.uses_coord) {
    const View& output = operands.outputs.front();
    const std::size_t capacity = general ? kMaxRank : std::max<std::size_t>(output.rank(), 1);
    walk.shape_rank = static_cast<std::uint8_t>(capacity);
    put_shape(output, capacity, geometry);
  }
  return plan;
}

void set_operands(std::uint64_t* arguments, Operands operands) noexcept {
  put_operands(arguments, operands);
}

void set_check_report(std::uint64_t* arguments, std::size_t geometry_start,
                      CheckReport report) noexcept {
  std::uint64_t* const words = arguments + geometry_start - kCheckReportWords;
  words[0] = reinterpret_cast<std::uintptr_t>(report.flag);
  words[1] = report.ticket;
}

unsigned most_threads(const Variant& variant) noexcept {
  return variant.walk.family == KernelFamily::Tiled ? variant.walk.tile.threads
                                                    : tuning::kSweepThreads;
}

LaunchConfig launch_config(const Plan& plan, const LaunchLimits& limits) {
  const KernelFamily shape = plan.variant.walk.family;
  unsigned threads = most_threads(plan.variant);
  std::uint64_t blocks = plan.work;
  if (shape != KernelFamily::Tiled && shape != KernelFamily::Multi) {
    // Smaller blocks spread a small call over all the multiprocessors.
    while (threads > kWarpThreads &&
           (threads > limits.max_threads_per_block ||
            (threads > 2 * kWarpThreads && plan.work < threads * limits.multiprocessors))) {
      threads /= 2;
    }
    blocks = (plan.work + threads - 1) >> std::countr_zero(threads);
  }
  if (blocks > limits.max_blocks || threads > limits.max_threads_per_block) {
    fail("the call needs {} blocks of {} threads, over the device's limits of {} and {}", blocks,
         threads, limits.max_blocks, limits.max_threads_per_block);
  }
  return {static_cast<unsigned>(blocks), threads};
}

}  // namespace kgen::codegen
