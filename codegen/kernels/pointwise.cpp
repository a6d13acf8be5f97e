#include "codegen/kernels/pointwise.hpp"

#include <numeric>
#include <optional>

#include "codegen/plan/tuning.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

/// The widest vector for which each operand that moves along a row needs only one access.
int widest_vector(const Layout& layout) noexcept {
  if (layout.primary().strides[0] != 1) return 1;
  int width = kAccessBytes;
  for (const OperandLayout& operand : layout.operands) {
    while (operand.strides[0] != 0 && width * operand.size > kAccessBytes) width /= 2;
  }
  while (width > 1 && width * layout.terms() > tuning::kMaxTermsInVector) width /= 2;
  return width;
}

/// Splits the domain into back-to-back vectors, if all can then be aligned in the primary operand.
std::optional<VectorSplit> aligned_split(const Layout& layout, const AxisList& axes,
                                         int width) noexcept {
  const OperandLayout& output = layout.primary();
  VectorSplit split = split_evenly(layout, axes, layout.rank(), width);
  if (const std::int64_t peeled = -output.address & (width - 1); peeled != 0) {
    split = {&axes, width, layout.rank(), false, std::min(peeled, layout.count)};
    if (layout.rank() == 1) return split;
  }
  return stores_whole_vectors(layout, output, split) ? std::optional(split) : std::nullopt;
}

bool loads_per_row(const Layout& layout, const OperandLayout& operand,
                   const VectorSplit& split) noexcept {
  return split.spanned_axes > 1 && operand.strides[0] == 0 && layout.extents[0] >= split.width;
}

/// Whether vectors that cross rows would make an operand scattered. That is cheap for a broadcast
/// operand, which hits the cache, so one counts only if the rows could be peeled instead.
bool crossing_scatters(const Layout& layout, const VectorSplit& split, bool can_peel) noexcept {
  return std::any_of(layout.operands.begin(), layout.operands.end(), [&](const OperandLayout& o) {
    return o.size != 0 && choose_access(layout, o, split).access == Access::Scattered &&
           !loads_per_row(layout, o, split) &&
           (can_peel || o.is_indexed || !layout.is_broadcast(o));
  });
}

VectorSplit choose_split(const Layout& layout, const AxisList& axes) noexcept {
  const int widest = widest_vector(layout);
  const bool long_rows = layout.extents[0] >= tuning::kPeeledRowVectors * widest;
  for (int width = widest;; width /= 2) {
    const bool is_narrow = width * layout.primary().size <= tuning::kNarrowVectorBytes;
    const std::optional<VectorSplit> split = aligned_split(layout, axes, width);
    if (split && (split->spanned_axes == 1 || (is_narrow && !long_rows) ||
                  !crossing_scatters(layout, *split, long_rows))) {
      return *split;
    }
    if (long_rows) return split_at_alignment(axes, 1, width);
  }
}

Mapping mapping_of(const Layout& layout, const OperandLayout& operand) noexcept {
  if (operand.low == operand.high && operand.strides[0] == 0) return Mapping::Fixed;
  if (operand.origin != 0 || operand.strides[0] != 1) return Mapping::Affine;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    if (!layout.continues(operand, axis - 1, axis)) return Mapping::Affine;
  }
  return Mapping::Linear;
}

/// Enough vectors per thread to keep memory busy. Broadcast inputs hit the cache and do not count,
/// but the rows of an indexed one do.
int choose_unroll(const Layout& layout, int width) noexcept {
  int read = 0;
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    const OperandLayout& input = layout.operands[i];
    if (input.is_indexed ? input.strides[0] != 0 : !layout.is_broadcast(input)) read += input.size;
  }
  const int bytes =
      read != 0 ? width * read : width * layout.primary().size / tuning::kWriteOnlyScale;
  const int operands = static_cast<int>(layout.operands.size());
  const bool waits = layout.count >= tuning::kLargeCall &&
                     std::any_of(layout.operands.begin(), layout.operands.end(),
                                 [](const OperandLayout& operand) { return operand.is_indexed; });
  const int wanted = tuning::kBytesInFlight * (waits ? tuning::kIndexedScale : 1);
  int unroll = 1;
  while (unroll * bytes < wanted && unroll < tuning::kMaxUnroll &&
         2 * unroll * std::max(width, operands) <= tuning::kMaxCopies) {
    unroll *= 2;
  }
  return unroll;
}

/// For an input with short rows, the axis that steps to the next row in its memory; else 0.
std::size_t axis_after_short_rows(const Layout& layout) noexcept {
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    const OperandLayout& input = layout.operands[i];
    if (layout.is_broadcast(input) || layout.extents[0] >= tuning::kShortRowBytes / input.size) {
      continue;
    }
    for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
      if (layout.continues(input, 0, axis)) return axis;
    }
  }
  return 0;
}

/// Makes that axis as fast as it can be while the output's contiguous stretches stay long, so that
/// rows which are neighbours in memory are read at about the same time.
void reorder_for_short_rows(Layout& layout) noexcept {
  std::size_t from = axis_after_short_rows(layout);
  std::size_t to = 1;
  std::int64_t written = layout.extents[0] * layout.primary().size;
  const auto is_enough = [](std::int64_t bytes) {
    return bytes >= tuning::kMinWriteBytes && bytes % kSectorBytes == 0;
  };
  for (; to < from && !is_enough(written); ++to) {
    std::int64_t part = 1;
    while (!is_enough(written * part)) part *= 2;
    const std::int64_t extent = layout.extents[to];
    if (extent > tuning::kMinSplitPieces * part && extent % part == 0 && layout.rank() < kMaxRank) {
      layout.split(to, part);
      ++from;
    }
    written *= layout.extents[to];
    // Clamp it against overflow: past kMinWriteBytes, only its offset in a sector matters.
    written = std::min(written, tuning::kMinWriteBytes + written % kSectorBytes);
  }
  if (to >= from) return;

  AxisList order;
  order.resize(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + to, order.begin() + from, order.begin() + from + 1);
  layout.permute(order);
}

/// Adds the fields that the family's template reads, and returns the number of work items.
std::int64_t add_traversal(const Layout& layout, const VectorSplit& split,
                           const KernelFamily* family, Arguments& arguments) {
  const auto items_in = [&](std::int64_t positions) {
    return (positions >> std::countr_zero<unsigned>(split.width)) + (positions & (split.width - 1));
  };
  if (family != &kPeeledRows) {
    arguments.add_index("count", layout.count);
    arguments.add_index("peeled", split.peeled);
  }
  if (family != &kFlat) {
    arguments.add_index("row_length", layout.extents[0]);
    arguments.add_dividers("by_extent", {layout.extents.data(), layout.rank() - 1});
  }
  if (family != &kPeeledRows) return split.peeled + items_in(layout.count - split.peeled);

  const std::int64_t rows = layout.count / layout.extents[0];
  const std::int64_t items_per_row = items_in(layout.extents[0]) + split.width - 1;
  arguments.add_index("rows", rows);
  arguments.add_index("items_per_row", items_per_row);
  arguments.add_divider("by_items_per_row", items_per_row);
  arguments.add_address_map(layout, split.width, {layout.rank()});
  return rows * items_per_row;
}

std::string vector_parameters(const Traversal& traversal) {
  return fmt::format("/*Width=*/{}, /*Unroll=*/{}", traversal.vector_width, traversal.unroll);
}

void render_strided(const Plan& plan, KernelWriter& writer) {
  const Traversal& traversal = plan.variant.traversal;
  const std::string common =
      fmt::format("Geometry, /*Rank=*/{}, {}", traversal.rank, vector_parameters(traversal));
  render_pointwise(plan, writer, "kernels/strided.cuh",
                   traversal.family == &kPeeledRows
                       ? fmt::format("PeeledRows<{}>", common)
                       : fmt::format("Strided<{}, /*VectorsCrossRows=*/{}>", common,
                                     traversal.vectors_cross_rows));
}

}  // namespace

const KernelFamily kFlat{
    .name = "flat",
    .render = [](const Plan& plan,
                 KernelWriter& writer) { render_flat(plan, writer, "blockIdx.x"); },
    .configure = configure_pointwise,
    .explain = [](const Plan&) -> Rationale {
      return {"each operand is contiguous, or one element"};
    }};

const KernelFamily kStrided{
    .name = "strided",
    .render = render_strided,
    .configure = configure_pointwise,
    .explain = [](const Plan& plan) -> Rationale {
      return {plan.variant.traversal.vectors_cross_rows
                  ? "the axes do not merge and rows are short, so vectors go on into the next row"
                  : "the operands are not all contiguous, and no input is worth a tile"};
    }};

const KernelFamily kPeeledRows{
    .name = "strided",
    .render = render_strided,
    .configure = configure_pointwise,
    .explain = [](const Plan&) -> Rationale {
      return {"the output's rows are long and start anywhere, so each is aligned on its own",
              "the output's rows are misaligned, so their ends are written element by element"};
    }};

void plan_pointwise(Layout& layout, Plan& plan) {
  if (layout.rank() > 2 && layout.count >= tuning::kLargeCall) reorder_for_short_rows(layout);
  AxisList axes;
  axes.resize(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const VectorSplit split = choose_split(layout, axes);

  Variant& variant = plan.variant;
  bool is_flat = layout.rank() == 1;
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    variant.mapping(i) = mapping_of(layout, layout.operands[i]);
    is_flat &= variant.mapping(i) != Mapping::Affine;
  }
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    OperandVariant& operand = variant.operands[i];
    set_access(layout, i, split, operand);
    if (i < layout.inputs && operand.access == Access::Scattered &&
        loads_per_row(layout, layout.operands[i], split)) {
      operand.access = Access::PerRow;
    }
  }

  Traversal& traversal = variant.traversal;
  traversal.family = is_flat ? &kFlat : split.peels_lines ? &kPeeledRows : &kStrided;
  traversal.max_threads = tuning::kPointwiseThreads;
  traversal.rank = static_cast<std::uint8_t>(layout.rank());
  traversal.vector_width = static_cast<std::uint8_t>(split.width);
  traversal.unroll = static_cast<std::uint8_t>(choose_unroll(layout, split.width));
  traversal.vectors_cross_rows = split.spanned_axes > 1;

  const std::int64_t items = add_traversal(layout, split, traversal.family, plan.arguments);
  plan.work = (items + traversal.unroll - 1) >> std::countr_zero(traversal.unroll);
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (variant.mapping(i) == Mapping::Affine) plan.arguments.add_map(layout, i, {layout.rank()});
  }
}

LaunchConfig configure_pointwise(const Plan& plan, const LaunchLimits& limits) {
  // Smaller blocks spread a small call over all the multiprocessors.
  unsigned threads = plan.variant.traversal.max_threads;
  while (threads > kWarpThreads && (threads > limits.max_threads_per_block ||
                                    (threads > tuning::kMinPointwiseThreads &&
                                     plan.work < threads * limits.multiprocessors))) {
    threads /= 2;
  }
  return {(plan.work + threads - 1) >> std::countr_zero(threads), threads};
}

void render_pointwise(const Plan& plan, KernelWriter& writer, std::string_view file,
                      std::string_view traversal, std::string_view block) {
  writer.include({"kernels/pointwise.cuh", file});
  writer.add_type(fmt::format("using Traversal = {};", traversal));
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < plan.variant.operands.size(); ++i) {
    operands.push_back(writer.direct_operand(i));
  }
  writer.call(fmt::format("pointwise<kgen_element>(Traversal{{geometry}}, {}", block), operands);
}

void render_flat(const Plan& plan, KernelWriter& writer, std::string_view block) {
  render_pointwise(plan, writer, "kernels/flat.cuh",
                   fmt::format("Flat<Geometry, {}>", vector_parameters(plan.variant.traversal)),
                   block);
}

}  // namespace kgen::codegen
