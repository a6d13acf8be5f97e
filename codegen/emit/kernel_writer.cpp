#include "codegen/emit/kernel_writer.hpp"

#include "codegen/emit/body.hpp"
#include "codegen/emit/inlining.hpp"
#include "codegen/plan/tuning.hpp"
#include "support/digest.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

constexpr std::string_view kCall = R"(namespace kgen::call {{

using Index = {index};

{structs}static_assert(sizeof(Arguments) == {bytes});

{types}
__device__ __forceinline__ void run(const Arguments& arguments) {{
{locals}}}

}}  // namespace kgen::call
)";

constexpr std::string_view kEntry = R"(
extern "C" __global__ void {cluster}__launch_bounds__({threads})
{name}(const __grid_constant__ kgen::call::Arguments arguments) {{
  kgen::call::run(arguments);
}}
)";

/// Such as "kgen_copy_f32_to_f16_tiled_0123456789ab": what a profiler shows.
std::string kernel_name(const Operation& operation, const Variant& variant, std::string_view family,
                        std::string_view descriptor) {
  constexpr std::size_t kDtypesShown = 6;
  constexpr std::size_t kDigitsShown = 12;
  std::string name = "kgen_" + (!operation.kernel_name.empty() ? operation.kernel_name
                                : operation.builtin.empty()    ? "expr"
                                                               : operation.builtin);
  const std::size_t inputs = operation.inputs.size();
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    if (i == inputs) name += "_to";
    if ((i < inputs ? i : i - inputs) >= kDtypesShown) continue;
    name.append("_").append(info(variant.operands[i].dtype).name);
  }
  return fmt::format("{}_{}_{}", name, family,
                     Digest::of(descriptor).hex().substr(0, kDigitsShown));
}

}  // namespace

std::string without_comments(std::string_view source) {
  std::string code;
  code.reserve(source.size());
  for (std::string_view line : split(source, '\n')) {
    line = trimmed(line.substr(0, line.find("//")));
    if (line.empty() || line.starts_with("#line ")) continue;
    for (std::size_t end = 0; (end = line.find("*/")) != std::string_view::npos;) {
      code += line.substr(0, std::min(line.find("/*"), end));
      line.remove_prefix(end + 2);
    }
    code.append(line).push_back('\n');
  }
  return code;
}

KernelWriter::KernelWriter(const Operation& operation, const Plan& plan)
    : operation_(operation), plan_(plan), is_called_(calls_expression(operation, plan.variant)) {
  include({"access/offsets.cuh", "access/pack.cuh", "access/operands.cuh"});
  const auto& operands = plan.variant.operands;
  if (std::any_of(operands.begin(), operands.end(), [](const OperandVariant& operand) {
        return operand.access == Access::Unaligned && !operand.through_shared();
      })) {
    include({"access/unaligned.cuh"});
  }
  if (operation.analysis.uses_index || operation.analysis.can_fail || is_called_)
    include({"access/element_index.cuh"});
  if (operation.indexed != 0) include({"access/indexed.cuh"});
  if (operation.indexed >> operation.inputs.size() != 0) include({"access/indexed_output.cuh"});
  if (operation.analysis.shares_random_bits() && !is_called_)
    include({"access/consecutive_indices.cuh"});
}

std::string KernelWriter::name_of(std::size_t operand) const {
  return operand == plan_.variant.operands.size() ? "index" : operation_.operand_name(operand);
}

// An operand's name always gets a suffix, so that it can clash with no other name or macro.
std::string KernelWriter::field_name(const Field& field) const {
  if (field.operand == Field::kNoOperand) return field.name;
  return name_of(field.operand) + "_" + field.name;
}

std::string KernelWriter::declare_struct(std::string_view name,
                                         std::span<const Field> fields) const {
  std::string nested;
  std::string text = fmt::format("struct {} {{\n", name);
  if (name == "Geometry") text += "  using Index = call::Index;\n";
  for (; !fields.empty() && nested.empty(); fields = fields.subspan(1)) {
    const Field& field = fields.front();
    const auto dtype = [&] { return storage_type(plan_.variant.operands[field.operand].dtype); };
    std::string type;
    switch (field.type) {
      case FieldType::Pointer:
        type =
            fmt::format("{}{}*", field.operand < operation_.inputs.size() ? "const " : "", dtype());
        break;
      case FieldType::Scalar:
        type = fmt::format("Argument<{}>", dtype());
        break;
      case FieldType::CheckReport:
        type = "CheckReport";
        break;
      case FieldType::U64:
        type = "u64";
        break;
      case FieldType::Set:
      case FieldType::Geometry:
        type = field.type == FieldType::Set ? "Set" : "Geometry";
        nested = declare_struct(type, fields.subspan(1));
        break;
      case FieldType::Index:
        type = "Index";
        break;
      case FieldType::Divider:
        type = "Divider<Index>";
        break;
      case FieldType::Affine:
        type = fmt::format("Affine<Index, {}>", field.length);
        break;
    }
    const bool is_array = field.length != 0 && field.type != FieldType::Affine;
    text += fmt::format("  {} {}{};\n", type, field_name(field),
                        is_array ? fmt::format("[{}]", field.length) : "");
  }
  return nested + text + "};\n\n";
}

std::string KernelWriter::exact_geometry() const {
  std::string text = "constexpr Geometry geometry = {\n";
  for (const Field& field : plan_.arguments.fields()) {
    if (field.type <= FieldType::Geometry) continue;
    const std::size_t items = std::max<std::size_t>(field.length, 1);
    std::vector<std::uint64_t> values(field.type == FieldType::Affine    ? items + 1
                                      : field.type == FieldType::Divider ? 2 * items
                                                                         : items);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = plan_.arguments.value_of(field, i);
    text += fmt::format("      /*{}=*/{{{}U}},\n", field_name(field), fmt::join(values, "U, "));
  }
  return text + "  };";
}

KernelWriter::Map KernelWriter::map_of(std::size_t operand) const {
  const Variant& variant = plan_.variant;
  const bool is_index = operand == variant.operands.size();
  const Mapping mapping =
      is_index ? variant.traversal.index_mapping : variant.operands[operand].mapping;
  if (mapping != Mapping::Affine) return {mapping == Mapping::Linear ? "Linear" : "Fixed", "{}"};
  const std::string field = fmt::format("geometry.{}_map", name_of(operand));
  if (!affine_wrapper.empty()) return {affine_wrapper, "{" + field + "}"};
  return {fmt::format("Affine<Index, {}>", variant.traversal.rank), field};
}

/// The template arguments that an indexed operand's object has beyond an ordinary one's.
std::string KernelWriter::indexed_arguments(std::size_t operand) const {
  const Access access = plan_.variant.operands[operand].access;
  const bool loads_vectors =
      access != Access::Scattered && plan_.variant.traversal.vector_width > 1;
  const std::size_t depth = std::clamp<std::size_t>(operation_.analysis.subscripts.places(operand),
                                                    1, tuning::kMaxIndexedVectors);
  return fmt::format(",\n          OwnAxes<Index, /*Subscripts=*/{}{}>, /*Depth=*/{}",
                     operation_.subscripts[operand],
                     access == Access::Empty ? ", /*Unused=*/true" : "",
                     loads_vectors || operand >= operation_.inputs.size() ? depth : 0);
}

/// And the value of its OwnAxes.
std::string KernelWriter::indexed_values(std::size_t operand) const {
  const std::string& name = operation_.operand_name(operand);
  return fmt::format(
      ",\n          {{geometry.{0}_extents, geometry.{0}_strides, /*rank=*/{1}, arguments.report, "
      "/*operand=*/{2}}}",
      name,
      operation_.analysis.uses_own_extents ? fmt::format("geometry.{}_own_rank", name)
                                           : std::to_string(operation_.subscripts[operand]),
      operand);
}

std::string KernelWriter::direct_operand(std::size_t operand, std::string_view load) const {
  constexpr std::array<std::string_view, 8> kLoads{"",       "Aligned", "Unaligned", "Repeated",
                                                   "PerRow", "TwoRows", "Scattered", "Scattered"};
  const OperandVariant& variant = plan_.variant.operands[operand];
  const std::string& name = operation_.operand_name(operand);
  const std::string_view type = storage_type(variant.dtype);
  if (variant.access == Access::Scalar) {
    return fmt::format("Uniform<{}>{{arguments.{}_value.get()}}", type, name);
  }
  const Map map = map_of(operand);
  const bool is_indexed = variant.is_indexed();
  const std::string object_type = fmt::format(
      "{}{}<Traversal, {}, {}, {}{}{}>", is_indexed ? "Indexed" : "",
      operand < operation_.inputs.size() ? "InputArray" : "OutputArray", type,
      load.empty() ? kLoads[static_cast<std::size_t>(variant.access)] : load, map.type,
      is_indexed ? indexed_arguments(operand) : "", variant.reversed ? ", /*Reversed=*/true" : "");
  const std::string values = fmt::format("{{{}.{}_data, {}{}}}", pointer_owner, name, map.value,
                                         is_indexed ? indexed_values(operand) : "");
  const bool is_guard = (operation_.analysis.subscripts.also_outside >> operand & 1) != 0 &&
                        variant.access == Access::Repeated &&
                        info(variant.dtype).kind == DtypeKind::Signed && !is_indexed &&
                        !operation_.reduces();
  return is_guard ? fmt::format("Guard<{}>{{{}}}", object_type, values) : object_type + values;
}

void KernelWriter::call(std::string_view start, std::vector<std::string> operands) {
  if (is_called_) {
    include({"access/call.cuh"});
    if (operation_.indexed != 0) include({"access/call_indexed.cuh"});
    if (operation_.reduces()) include({"kernels/reduce/call_pass.cuh"});
    types_.insert(0, "using kgen_element = Called<::kgen_element>;\n");
  }
  if (const Analysis& analysis = operation_.analysis; analysis.needs_element_index()) {
    const Map map = map_of(operands.size());
    operands.insert(operands.begin(),
                    fmt::format("IndexOperand<{}, Geometry>{{{}, {}{}}}", map.type, map.value,
                                analysis.needs_shape() ? "&geometry" : "nullptr",
                                analysis.can_fail ? ", arguments.report" : ""));
  }
  add_local(plan_.variant.traversal.exact
                ? exact_geometry()
                : fmt::format("const Geometry& geometry = {}.geometry;", pointer_owner));
  add_local(fmt::format("{},\n      {});", start, fmt::join(operands, ",\n      ")));
}

Program KernelWriter::finish(std::string_view family, SourceForm form) const {
  const Variant& variant = plan_.variant;
  const std::string call = fmt::format(
      kCall, fmt::arg("index", variant.traversal.index64 ? "u64" : "u32"),
      fmt::arg("structs", declare_struct("Arguments", plan_.arguments.fields())),
      fmt::arg("bytes", plan_.arguments.words().size_bytes()), fmt::arg("types", types_),

      fmt::arg("locals", locals_));

  std::vector<Dtype> dtypes;
  for (const OperandVariant& operand : variant.operands) dtypes.push_back(operand.dtype);
  const auto code_in = [&](SourceForm wanted) {
    const std::size_t inputs = operation_.inputs.size();
    std::string text = summary_ + "\n" +
                       render_body(operation_, std::span(dtypes).first(inputs),
                                   std::span(dtypes).subspan(inputs), wanted) +
                       "\n";
    for (const std::string_view file : templates_) {
      text += wanted == SourceForm::Brief ? include_line(file)
                                          : std::string(template_text(file)) + "\n";
    }
    return number_lines(text) + (wanted == SourceForm::Brief ? "\n" : "") + call;
  };
  const auto entry = [&](std::string_view name) {
    return fmt::format(
        kEntry,
        fmt::arg("cluster",
                 cluster_blocks > 1 ? fmt::format("KGEN_CLUSTER({}) ", cluster_blocks) : ""),
        fmt::arg("threads", fmt::format("{}{}", variant.traversal.max_threads,
                                        min_blocks > 1 ? fmt::format(", {}", min_blocks) : "")),
        fmt::arg("name", name));
  };

  // The user's own text is in the identity as it stands, so no part of it is lost with a comment.
  const std::string code = code_in(SourceForm::Full);
  Program program;
  program.descriptor = fmt::format("{}\n{}source {}\n", operation_.identity, without_comments(call),
                                   Digest::of(without_comments(code + entry(""))).hex());
  program.name = kernel_name(operation_, variant, family, program.descriptor);
  program.source = (form == SourceForm::Full ? code : code_in(form)) + entry(program.name);
  program.fast_math = operation_.options.fast_math;
  program.uses_barriers = uses_barriers;
  program.cluster_blocks = cluster_blocks;
  program.has_dead_loops = operation_.analysis.reductions.has_loop;
  return program;
}

}  // namespace kgen::codegen
