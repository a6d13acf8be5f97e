#include "codegen/emit/render_call.hpp"

#include <fmt/format.h>

#include <vector>

#include "codegen/emit/body.hpp"
#include "codegen/kernels/multi_tensor.hpp"
#include "codegen/kernels/tiled/padding.hpp"

namespace kgen::codegen {
namespace {

constexpr std::string_view kCall = R"(namespace kgen::call {{

using Index = {index};
{types}

struct Geometry {{
  {geometry}
}};
{set}
struct Arguments {{
  {arguments}
}};

__device__ __forceinline__ void run(const Arguments& arguments) {{
  {locals}
  {start},
      {operands});
}}

}}  // namespace kgen::call
)";

constexpr std::string_view kSet = R"(
struct Set {{
  {}
  u64 first_block;
  Geometry geometry;
}};
)";

using Lines = std::vector<std::string>;

template <class... Args>
void add(Lines& lines, fmt::format_string<Args...> format, Args&&... args) {
  lines.push_back(fmt::format(format, std::forward<Args>(args)...));
}

std::string_view load_type(Access access, bool wide) {
  switch (access) {
    case Access::Unaligned:
      return "Unaligned";
    case Access::Repeated:
      return "Repeated";
    case Access::PerRow:
      return "PerRow";
    case Access::Scattered:
      return "Scattered";
    default:
      return wide ? "AlignedWide" : "Aligned";
  }
}

template <class T>
std::string four(const PerTileAxis<T>& values) {
  return fmt::format("Four<{}, {}, {}, {}>", +values[0], +values[1], +values[2], +values[3]);
}

std::string side_type(std::string_view box, const TileSide& side) {
  const auto name = [&](int i) {
    return std::array{"InnerAxis", "WriteAxis", "ReadAxis", "OuterAxis"}[side.order[i]];
  };
  return fmt::format("Side<{}, Four<k{}, k{}, k{}, k{}>, /*Whole=*/{}, /*Lanes=*/{}>", box, name(0),
                     name(1), name(2), name(3), side.whole, side.lanes);
}

class CallRenderer {
 public:
  CallRenderer(const Operation& operation, const Plan& plan)
      : operation_(operation), plan_(plan), walk_(plan.variant.walk) {}

  std::string render() {
    bind_geometry();
    if (walk_.family == KernelFamily::Tiled) {
      declare_tiling();
    } else {
      declare_sweep();
    }
    const std::size_t inputs = operation_.inputs.size();
    for (std::size_t i = 0; i < plan_.variant.operands.size(); ++i) {
      declare_operand(i < inputs ? operation_.inputs[i] : operation_.outputs[i - inputs],
                      plan_.variant.operands[i], i >= inputs);
    }
    declare_places();
    if (is_multi()) {
      add(arguments_, "u64 set_count;");
      add(arguments_, "Set sets[{}];", sets_per_launch(operation_, plan_.variant));
    } else {
      add(arguments_, "Geometry geometry;");
    }
    return fmt::format(
        kCall, fmt::arg("index", walk_.index64 ? "u64" : "u32"),
        fmt::arg("types", fmt::join(types_, "\n")),
        fmt::arg("geometry", fmt::join(geometry_, "\n  ")),
        fmt::arg("set", is_multi() ? fmt::format(kSet, fmt::join(set_, "\n  ")) : ""),
        fmt::arg("arguments", fmt::join(arguments_, "\n  ")),
        fmt::arg("locals", fmt::join(locals_, "\n  ")), fmt::arg("start", start_),
        fmt::arg("operands", fmt::join(operands_, ",\n      ")));
  }

 private:
  bool is_multi() const { return walk_.family == KernelFamily::Multi; }

  void bind_geometry() {
    if (is_multi()) {
      add(locals_, "const Set& set = set_of_block(arguments.sets, u32(arguments.set_count));");
      add(locals_, "const Geometry& geometry = set.geometry;");
    } else if (walk_.exact) {
      add(locals_, "constexpr Geometry geometry = {{{}}};", fmt::join(geometry_literals(), ", "));
    } else {
      add(locals_, "const Geometry& geometry = arguments.geometry;");
    }
  }

  Lines geometry_literals() const {
    Lines literals;
    for (const std::uint64_t word : plan_.geometry()) {
      if (walk_.index64) {
        add(literals, "{}U", word);
      } else {
        add(literals, "{}U", word & 0xffffffff);
        add(literals, "{}U", word >> 32);
      }
    }
    // A zero at the end may be padding. If it is not, the initialiser supplies it.
    if (literals.back() == "0U") literals.pop_back();
    return literals;
  }

  void declare_sweep() {
    const std::string runs =
        fmt::format("/*Lanes=*/{}, /*Depth=*/{}", walk_.vector_width, walk_.unroll);
    if (walk_.family == KernelFamily::Strided) {
      add(types_, "using Walk = Strided<Index, /*Rank=*/{}, {}, /*VectorsCrossRows=*/{}>;",
          walk_.rank, runs, walk_.vectors_cross_rows);
    } else if (walk_.family == KernelFamily::Ragged) {
      add(types_, "using Walk = Ragged<Index, /*Rank=*/{}, {}>;", walk_.rank, runs);
    } else if (walk_.family == KernelFamily::General) {
      add(types_, "using Walk = General</*MaxRank=*/{}, /*Depth=*/{}>;", walk_.rank, walk_.unroll);
    } else {
      add(types_, "using Walk = Flat<Index, {}>;", runs);
    }
    add(geometry_, "Walk walk;");
    start_ = fmt::format("sweep<kgen_element>(geometry.walk, blockIdx.x{}",
                         is_multi() ? " - u32(set.first_block)" : "");
  }

  void declare_tiling() {
    const TileVariant& tile = walk_.tile;
    add(types_, "using Box = {};", four(tile.steps));
    if (tile.halo != 0) add(types_, "using BoxWithHalo = {};", four(tile.box()));
    add(types_,
        "using Walk = Writing<{}, /*Threads=*/{},\n"
        "    /*StepsPerBlock=*/{}, /*VectorsCrossRows=*/{}, /*Partial=*/{}, /*Spread=*/{}>;",
        side_type("Box", tile.writer), tile.threads, steps_per_block(tile),
        walk_.vectors_cross_rows, tile.writer.partial, line_spread(plan_.variant));
    if (tile.halo == 0) {
      add(geometry_, "Tiling<Index, /*Ranks=*/{}, Box> tiling;", four(tile.ranks));
      start_ = "tiled<kgen_element, Walk, /*Alignment=*/1>(geometry.tiling, Fixed{}";
      return;
    }
    add(geometry_, "Tiling<Index, /*Ranks=*/{}, Box, k{}, /*Halo=*/{}> tiling;", four(tile.ranks),
        std::array{"InnerAxis", "WriteAxis", "ReadAxis", "OuterAxis"}[tile.writer.along()],
        tile.halo);
    add(geometry_, "Affine<Index, {}> address;", walk_.rank);
    start_ =
        fmt::format("tiled<kgen_element, Walk, /*Alignment=*/{}>(geometry.tiling, geometry.address",
                    tile.alignment);
  }

  struct MapText {
    std::string type;
    std::string value;
  };

  MapText declare_map(std::string_view field, Mapping mapping) {
    if (mapping != Mapping::Affine) return {mapping == Mapping::Linear ? "Linear" : "Fixed", "{}"};
    const std::string type = fmt::format("Affine<Index, {}>", walk_.rank);
    add(geometry_, "{} {};", type, field);
    if (walk_.family == KernelFamily::General) {
      return {"Walk::Map", fmt::format("{{geometry.{}}}", field)};
    }
    return {type, fmt::format("geometry.{}", field)};
  }

  // An operand's name always gets a suffix, so that it can clash with no other name or macro.
  void declare_operand(const std::string& name, const OperandVariant& operand, bool is_output) {
    const std::string_view type = storage_type(operand.dtype);
    if (operand.access == Access::Scalar) {
      add(arguments_, "Argument<{}> {}_value;", type, name);
      add(operands_, "Uniform<{}>{{arguments.{}_value.get()}}", type, name);
      return;
    }
    add(is_multi() ? set_ : arguments_, "{}{}* {}_data;", is_output ? "" : "const ", type, name);
    const MapText map = declare_map(name + "_map", operand.mapping);
    const std::string where =
        fmt::format("{}.{}_data, {}", is_multi() ? "set" : "arguments", name, map.value);
    if (operand.staged()) {
      declare_staged(name, operand, map.type, where);
    } else {
      add(operands_, "{}<Walk, {}, {}, {}{}>{{{}}}", is_output ? "OutputArray" : "InputArray", type,
          load_type(operand.access, walk_.l2_prefetch && !is_output), map.type,
          operand.reversed ? ", /*Reversed=*/true" : "", where);
    }
  }

  void declare_staged(const std::string& name, const OperandVariant& operand,
                      const std::string& map_type, const std::string& where) {
    const Padding padding = choose_padding(plan_.variant, operand);
    const bool guarded = operand.overreads();
    if (guarded) add(geometry_, "SafeRange<Index> {}_safe;", name);
    add(types_, "using {}_side = {};", name,
        side_type(walk_.tile.halo != 0 ? "BoxWithHalo" : "Box", operand.side));
    add(locals_, "__shared__ SharedTile<{0}_side, {1}, /*Every=*/{2}, /*Pad=*/{3}> {0}_tile;", name,
        storage_type(operand.dtype), padding.every, padding.cells);
    add(operands_,
        "Staged<decltype({0}_tile), Walk::kThreads, {1},\n"
        "             /*IsAligned=*/{2}, /*Reversed=*/{3}, /*Guarded=*/{4}, /*Wide=*/{7}>{{\n"
        "          {5}, {0}_tile{6}}}",
        name, map_type, operand.access == Access::Aligned, operand.reversed, guarded, where,
        guarded ? fmt::format(", geometry.{}_safe", name) : "", walk_.l2_prefetch);
  }

  void declare_places() {
    if (!operation_.needs_place()) return;
    const MapText map = declare_map("index", walk_.index_mapping);
    const std::string shape =
        walk_.shape_rank != 0 ? fmt::format("Shape<Index, {}>", walk_.shape_rank) : "NoShape";
    if (walk_.shape_rank != 0) add(geometry_, "{} shape;", shape);
    if (operation_.can_fail) add(arguments_, "CheckReport report;");
    operands_.insert(operands_.begin(),
                     fmt::format("Places<{}, {}>{{{}, {}{}}}", map.type, shape, map.value,
                                 walk_.shape_rank != 0 ? "&geometry.shape" : "nullptr",
                                 operation_.can_fail ? ", arguments.report" : ""));
  }

  const Operation& operation_;
  const Plan& plan_;
  const WalkVariant& walk_;
  Lines types_;
  Lines geometry_;  // In the order in which the planner wrote it.
  Lines set_;
  Lines arguments_;
  Lines locals_;
  std::string start_;
  Lines operands_;
};

}  // namespace

std::string render_call(const Operation& operation, const Plan& plan) {
  return CallRenderer(operation, plan).render();
}

}  // namespace kgen::codegen
