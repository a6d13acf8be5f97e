#include "codegen/kernels/pointwise.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "codegen/plan/tuning.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

constexpr int kGeneralDepth = 2;

bool is_broadcast(const Layout& layout, const OperandLayout& track) noexcept {
  const auto* const end = track.strides.begin() + layout.rank();
  return std::find(track.strides.begin(), end, 0) != end;
}

/// The most lanes with which each operand that moves along a row needs only one access.
int widest_run(const Layout& layout) noexcept {
  if (layout.lead_operand().strides[0] != 1) return 1;
  int lanes = kAccessBytes;
  for (const OperandLayout& track : layout.operands) {
    while (track.strides[0] != 0 && lanes * track.size > kAccessBytes) lanes /= 2;
  }
  while (lanes > 1 && lanes * layout.terms() > tuning::kMostTermsInRun) lanes /= 2;
  return lanes;
}

/// Equal runs that the first output can take whole, if there are any.
std::optional<VectorSplit> aligned_split(const Layout& layout, const AxisList& axes,
                                         int lanes) noexcept {
  const OperandLayout& lead = layout.lead_operand();
  VectorSplit split = split_evenly(layout, axes, layout.rank(), lanes);
  if (const std::int64_t head = -lead.address & (lanes - 1); head != 0) {
    split = {&axes, lanes, layout.rank(), false, std::min(head, layout.count)};
    if (layout.rank() == 1) return split;
  }
  return stores_whole_vectors(layout, lead, split) ? std::optional(split) : std::nullopt;
}

bool has_one_element_a_row(const Layout& layout, const OperandLayout& track,
                           const VectorSplit& split) noexcept {
  return split.span > 1 && track.strides[0] == 0 && layout.extents[0] >= split.lanes;
}

/// Whether runs that cross rows would break up the accesses of an operand that matters. One that
/// is broadcast comes from the cache, and matters only if there is a better way.
bool crossing_hurts(const Layout& layout, const VectorSplit& split,
                    bool spare_broadcasts) noexcept {
  return std::any_of(
      layout.operands.begin(), layout.operands.end(), [&](const OperandLayout& track) {
        return track.size != 0 && choose_access(layout, track, split).access == Access::Scattered &&
               !has_one_element_a_row(layout, track, split) &&
               (spare_broadcasts || !is_broadcast(layout, track));
      });
}

VectorSplit choose_split(const Layout& layout, const AxisList& axes) noexcept {
  const int widest = widest_run(layout);
  const bool long_rows = layout.extents[0] >= tuning::kRaggedRuns * widest;
  for (int lanes = widest;; lanes /= 2) {
    const bool is_narrow = lanes * layout.lead_operand().size <= 4;
    const std::optional<VectorSplit> split = aligned_split(layout, axes, lanes);
    if (split && (split->span == 1 || (is_narrow && !long_rows) ||
                  !crossing_hurts(layout, *split, long_rows))) {
      return *split;
    }
    if (long_rows) return split_at_alignment(axes, 1, lanes);
  }
}

Mapping mapping_of(const Layout& layout, const OperandLayout& track) noexcept {
  if (track.low == track.high && track.strides[0] == 0) return Mapping::Fixed;
  if (track.origin != 0 || track.strides[0] != 1) return Mapping::Affine;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    if (!layout.continues(track, axis - 1, axis)) return Mapping::Affine;
  }
  return Mapping::Linear;
}

/// Enough runs a thread to keep memory busy. Broadcast inputs come from the cache and do not count.
int choose_depth(const Layout& layout, const WalkVariant& walk) noexcept {
  int read = 0;
  for (std::size_t i = 0; i < layout.lead; ++i) {
    const OperandLayout& track = layout.operands[i];
    if (!is_broadcast(layout, track)) read += track.size;
  }
  // A store takes a thread less long than a load, so a kernel that only writes needs more of them.
  const int bytes =
      read != 0 ? walk.vector_width * read : walk.vector_width * layout.lead_operand().size / 2;
  const int operands = static_cast<int>(layout.operands.size());
  int depth = 1;
  while (depth * bytes < tuning::kBytesInFlight && depth < tuning::kMostDepth &&
         2 * depth * std::max<int>(walk.vector_width, operands) <= tuning::kMostUnrolled) {
    depth *= 2;
  }
  return depth;
}

/// The axis along which an input goes on in memory after a short row, if that is not the next one.
std::size_t distant_continuation(const Layout& layout) noexcept {
  for (std::size_t i = 0; i < layout.lead; ++i) {
    const OperandLayout& track = layout.operands[i];
    if (is_broadcast(layout, track) || layout.extents[0] >= tuning::kShortRowBytes / track.size) {
      continue;
    }
    for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
      if (layout.continues(track, 0, axis)) return axis;
    }
  }
  return 0;
}

/// Memory serves short rows well only if their neighbours are read at about the same time. So the
/// axis that leads to those comes as early as it can without making the writes short instead.
void bring_neighbours_close(Layout& layout) noexcept {
  std::size_t distant = distant_continuation(layout);
  std::int64_t stretch = layout.extents[0] * layout.lead_operand().size;
  std::size_t place = 1;
  const auto is_enough = [](std::int64_t bytes) {
    return bytes >= tuning::kWriteStretchBytes && bytes % kSectorBytes == 0;
  };
  for (; place < distant && !is_enough(stretch); ++place) {
    std::int64_t part = 1;
    while (!is_enough(stretch * part)) part *= 2;
    const std::int64_t extent = layout.extents[place];
    if (extent > 4 * part && extent % part == 0 && layout.rank() < kMaxRank) {
      layout.split(place, part);
      ++distant;
    }
    stretch *= layout.extents[place];
    // Past what is enough only the remainder matters, and doubling the rest could overflow.
    stretch = std::min(stretch, tuning::kWriteStretchBytes + stretch % kSectorBytes);
  }
  if (place >= distant) return;

  AxisList order;
  order.resize(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + place, order.begin() + distant, order.begin() + distant + 1);
  layout.permute(order);
}

void put_axes(const Layout& layout, GeometryWriter& geometry) noexcept {
  geometry.put(layout.extents[0]);
  for (std::size_t axis = 0; axis + 1 < layout.rank(); ++axis) {
    geometry.put_divider(layout.extents[axis]);
  }
}

/// Writes the walk and returns the number of its jobs.
std::int64_t put_walk(const Layout& layout, const VectorSplit& split, KernelFamily shape,
                      GeometryWriter& geometry) noexcept {
  const auto jobs_in = [&](std::int64_t positions) {
    return (positions >> std::countr_zero<unsigned>(split.lanes)) + (positions & (split.lanes - 1));
  };
  if (shape == KernelFamily::Ragged) {
    const std::int64_t rows = layout.count / layout.extents[0];
    const std::int64_t jobs_per_row = jobs_in(layout.extents[0]) + split.lanes - 1;
    geometry.put(rows);
    geometry.put(jobs_per_row);
    geometry.put_divider(jobs_per_row);
    put_axes(layout, geometry);
    geometry.put_map(layout, layout.lead_operand(),
                     layout.lead_operand().address & (split.lanes - 1));
    return rows * jobs_per_row;
  }
  geometry.put(layout.count);
  geometry.put(split.head);
  if (shape == KernelFamily::Strided) put_axes(layout, geometry);
  return split.head + jobs_in(layout.count - split.head);
}

Mapping& mapping_slot(Variant& variant, std::size_t track) noexcept {
  return track < variant.operands.size() ? variant.operands[track].mapping
                                         : variant.walk.index_mapping;
}

}  // namespace

void plan_sweep(Layout& layout, Plan& plan, GeometryWriter& geometry) noexcept {
  if (layout.rank() > 2 && layout.count >= tuning::kLargeCall) bring_neighbours_close(layout);
  AxisList axes;
  axes.resize(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const VectorSplit split = choose_split(layout, axes);

  bool is_flat = layout.rank() == 1;
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    const Mapping mapping = mapping_of(layout, layout.operands[i]);
    mapping_slot(plan.variant, i) = mapping;
    is_flat &= mapping != Mapping::Affine;
  }
  for (std::size_t i = 0; i < plan.variant.operands.size(); ++i) {
    OperandVariant& operand = plan.variant.operands[i];
    set_access(layout, i, split, operand);
    if (operand.access == Access::Scattered &&
        has_one_element_a_row(layout, layout.operands[i], split)) {
      operand.access = Access::PerRow;
    }
  }

  WalkVariant& walk = plan.variant.walk;
  walk.family = is_flat        ? KernelFamily::Flat
                : split.peeled ? KernelFamily::Ragged
                               : KernelFamily::Strided;
  walk.rank = static_cast<std::uint8_t>(layout.rank());
  walk.vector_width = static_cast<std::uint8_t>(split.lanes);
  walk.unroll = static_cast<std::uint8_t>(choose_depth(layout, walk));
  walk.vectors_cross_rows = split.span > 1;

  const std::int64_t jobs = put_walk(layout, split, walk.family, geometry);
  plan.work = (jobs + walk.unroll - 1) >> std::countr_zero(walk.unroll);
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (mapping_slot(plan.variant, i) != Mapping::Affine) continue;
    geometry.put_map(layout, layout.operands[i], layout.operands[i].origin);
  }
}

void plan_general(const Layout& layout, Plan& plan, GeometryWriter& geometry) noexcept {
  WalkVariant& walk = plan.variant.walk;
  walk.family = KernelFamily::General;
  walk.rank = kMaxRank;
  walk.vector_width = 1;
  walk.unroll = kGeneralDepth;
  plan.work = (layout.count + kGeneralDepth - 1) / kGeneralDepth;

  const std::size_t spare_axes = kMaxRank - layout.rank();
  geometry.put(layout.count);
  geometry.put(layout.rank());
  for (const std::int64_t extent : layout.extents) geometry.put_divider(extent);
  geometry.put_zeros(2 * spare_axes);

  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    const OperandLayout& track = layout.operands[i];
    if (i < plan.variant.operands.size()) {
      if (track.size == 0) continue;
      plan.variant.operands[i].access = Access::Aligned;
    }
    mapping_slot(plan.variant, i) = Mapping::Affine;
    geometry.put_map(layout, track, track.origin);
    geometry.put_zeros(spare_axes);
  }
}

}  // namespace kgen::codegen
