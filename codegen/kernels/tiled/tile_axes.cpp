#include "codegen/kernels/tiled/tile_axes.hpp"

#include <cstdlib>

namespace kgen::codegen {
namespace {

/// Among the axes from `first` on, the one with the operand's smallest non-zero stride. It is
/// `first` if the operand is broadcast along that.
std::size_t fastest_axis(const Layout& layout, const OperandLayout& operand,
                         std::size_t first) noexcept {
  std::size_t fastest = first;
  for (std::size_t axis = first + 1; axis < layout.rank(); ++axis) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (stride != 0 && stride < std::abs(operand.strides[fastest])) fastest = axis;
  }
  return fastest;
}

/// Whether an output has the primary one's fastest axis, but rows that are aligned differently.
bool is_offset_from_primary(const Layout& layout, const OperandLayout& output) noexcept {
  if (output.strides[0] != 1) return false;
  std::int64_t bits = output.address - layout.primary().address;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis)
    bits |= output.strides[axis] - layout.primary().strides[axis];
  return (bits & (output.elements_in(kAccessBytes) - 1)) != 0;
}

class TileAxesBuilder {
 public:
  TileAxesBuilder(const Layout& layout, TileAxes& tile_axes) noexcept
      : layout_(layout), tile_axes_(tile_axes) {}

  /// Gives each tile axis its first part. The inner axis is the layout's first, or empty. False if
  /// no operand is transposed.
  bool seed(bool has_inner_axis) noexcept {
    const std::size_t first = has_inner_axis ? 1 : 0;
    const auto is_strided = [first](const OperandLayout& operand) {
      return std::abs(operand.strides[first]) > 1;
    };
    if (std::none_of(layout_.operands.begin(), layout_.operands.end(), is_strided)) return false;

    tile_axes_.extents.fill(1);
    for (AxisList& axes : tile_axes_.parts) axes.clear();
    tile_axes_.has_transposed_output = false;
    taken_ = 0;
    if (has_inner_axis) take(kInnerAxis, 0, layout_.primary());
    take(kDirectAxis, first, layout_.primary());

    int cell_bytes = 0;
    // Along a fastest axis with longer steps than this, neighbours share no sector.
    const std::int64_t max_step_bytes = std::max<std::int64_t>(
        kSectorBytes, tile_axes_.extents[kInnerAxis] * layout_.primary().size);
    for (std::size_t i = 0;
         i < layout_.operands.size() && tile_axes_.transposed.size() < tuning::kMaxTransposed;
         ++i) {
      const OperandLayout& operand = layout_.operands[i];
      if (operand.size == 0 || operand.is_indexed ||
          cell_bytes + operand.size > tuning::kMaxCellBytes)
        continue;
      const bool is_output = i >= layout_.inputs;
      const auto add = [&](TileAxis fastest) {
        tile_axes_.transposed.push_back({i, fastest});
        tile_axes_.has_transposed_output |= is_output;
        cell_bytes += operand.size;
      };

      const std::size_t axis = fastest_axis(layout_, operand, first);
      if (axis == first) {
        // Stored directly, it would be scattered. From shared memory, it has vectors of its own.
        if (is_output && !has_inner_axis && !tile_axes_.transposed.empty() && layout_.is_large() &&
            is_offset_from_primary(layout_, operand)) {
          add(kDirectAxis);
        }
      } else if (std::abs(operand.strides[axis]) <= operand.elements_in(max_step_bytes)) {
        for (const TileAxis tile_axis : {kTransposedAxis, kOuterAxis}) {
          if (tile_axes_.parts[tile_axis].empty()) take(tile_axis, axis, operand);
          if (tile_axes_.parts[tile_axis][0] != axis) continue;
          add(tile_axis);
          break;
        }
      }
    }
    return !tile_axes_.transposed.empty();
  }

  /// Repeatedly extends the shortest tile axis with the layout's axis that follows it in memory.
  void grow() noexcept {
    PerTileAxis<bool> growing{false, true, true, !tile_axes_.parts[kOuterAxis].empty()};
    const auto may_grow = [&](TileAxis tile_axis) {
      return growing[tile_axis] && tile_axes_.extents[tile_axis] < tuning::kLongTileAxis;
    };
    while (!both_continue_alike()) {
      TileAxis shortest = kInnerAxis;  // That axis never grows, so it means none.
      for (const TileAxis tile_axis : {kDirectAxis, kTransposedAxis, kOuterAxis}) {
        if (may_grow(tile_axis) && (shortest == kInnerAxis ||
                                    tile_axes_.extents[tile_axis] < tile_axes_.extents[shortest])) {
          shortest = tile_axis;
        }
      }
      if (shortest == kInnerAxis) break;
      if (may_grow(kDirectAxis) && line_bytes(kDirectAxis) % kSectorBytes != 0 &&
          line_bytes(shortest) >= tuning::kMinLineBytes) {
        shortest = kDirectAxis;
      }
      growing[shortest] = take_next(shortest);
    }
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      if (is_free(axis)) take(kOuterAxis, axis, layout_.primary());
    }
  }

 private:
  bool is_free(std::size_t axis) const noexcept { return (taken_ >> axis & 1) == 0; }

  std::int64_t line_bytes(TileAxis tile_axis) const noexcept {
    return tile_axes_.extents[kInnerAxis] * tile_axes_.extents[tile_axis] *
           owners_[tile_axis]->size;
  }

  void take(TileAxis tile_axis, std::size_t axis, const OperandLayout& owner) noexcept {
    tile_axes_.parts[tile_axis].push_back(static_cast<std::uint8_t>(axis));
    tile_axes_.extents[tile_axis] *= layout_.extents[axis];
    owners_[tile_axis] = &owner;
    taken_ |= 1U << axis;
  }

  /// The free axis that follows a tile axis in its owner's memory, or the rank if none does.
  std::size_t next_of(TileAxis tile_axis) const noexcept {
    std::size_t axis = 0;
    while (axis < layout_.rank() &&
           !(is_free(axis) &&
             layout_.continues(*owners_[tile_axis], tile_axes_.parts[tile_axis].back(), axis))) {
      ++axis;
    }
    return axis;
  }

  bool take_next(TileAxis tile_axis) noexcept {
    const std::size_t axis = next_of(tile_axis);
    if (axis == layout_.rank()) return false;
    take(tile_axis, axis, *owners_[tile_axis]);
    return true;
  }

  /// Whether the direct and the transposed axis are short, and one axis follows both. If either
  /// took it, the other's lines would stay short. As the outer axis it can lengthen both.
  bool both_continue_alike() const noexcept {
    return layout_.is_large() && tile_axes_.parts[kOuterAxis].empty() &&
           tile_axes_.extents[kInnerAxis] * tile_axes_.extents[kDirectAxis] *
                   tile_axes_.extents[kTransposedAxis] <=
               tuning::kMaxWholeCells &&
           next_of(kDirectAxis) != layout_.rank() &&
           next_of(kDirectAxis) == next_of(kTransposedAxis);
  }

  const Layout& layout_;
  TileAxes& tile_axes_;
  PerTileAxis<const OperandLayout*> owners_{};  // Whose memory each tile axis follows.
  std::uint32_t taken_ = 0;
};

/// Whether rows are so short that they should be moved whole, as if they were elements. In a large
/// call that includes somewhat longer ones, if the widest vectors would not divide them.
bool has_short_rows(const Layout& layout) noexcept {
  const OperandLayout& output = layout.primary();
  const std::int64_t length = layout.extents[0];
  return length <= output.elements_in(tuning::kInnerAxisBytes) ||
         (layout.is_large() && length < output.elements_in(tuning::kOddInnerAxisBytes) &&
          length * output.size % kAccessBytes != 0);
}

/// Whether a large call's input has the primary output's rows, but in another order.
bool reorders_rows(const Layout& layout) noexcept {
  return layout.is_large() &&
         std::any_of(layout.operands.begin(), layout.operands.begin() + layout.inputs,
                     [&](const OperandLayout& input) {
                       return std::abs(input.strides[0]) == 1 && !layout.is_broadcast(input) &&
                              !layout.continues(input, 0, 1);
                     });
}

}  // namespace

bool find_tile_axes(const Layout& layout, TileAxes& tile_axes) noexcept {
  if (layout.rank() < 2 || layout.primary_operand < layout.inputs) return false;
  TileAxesBuilder builder(layout, tile_axes);
  const bool is_short = layout.rank() > 2 && has_short_rows(layout);
  const auto with_inner_axis = [&] { return is_short && builder.seed(/*has_inner_axis=*/true); };
  const bool found = (is_short && reorders_rows(layout) && with_inner_axis()) ||
                     builder.seed(/*has_inner_axis=*/false) || with_inner_axis();
  if (found) builder.grow();
  return found;
}

}  // namespace kgen::codegen
