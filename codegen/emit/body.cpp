#include "codegen/emit/body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "codegen/emit/prelude.hpp"
#include "codegen/ops/builtins.hpp"
#include "codegen/ops/cuda_names.hpp"
#include "codegen/ops/lexer.hpp"
#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

struct ElementSignature {
  const Operation& operation;
  std::span<const Dtype> inputs;
  std::span<const Dtype> outputs;
};

// The C++ type that an input has in an expression.
std::string read_type(Dtype dtype) {
  if (dtype == Dtype::Bool) return "bool";
  if (dtype == Dtype::F64) return "double";
  if (info(dtype).kind == DtypeKind::Float) return "float";
  return fmt::format("kgen::{}", info(dtype).name);
}

// `start(a, b)`, with an item a line if one line would be long. `tail` counts toward the length.
std::string with_list(std::string_view start, const std::vector<std::string>& items,
                      std::string_view tail) {
  std::size_t length = start.size() + tail.size();
  for (const std::string& item : items) length += item.size() + 2;
  const std::string gap =
      length <= 100 ? "" : "\n" + std::string(start.find_first_not_of(' ') + 4, ' ');
  std::string text = fmt::format("{}({}", start, gap);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += gap.empty() ? ", " : "," + gap;
    text += items[i];
  }
  return fmt::format("{}){}\n", text, tail);
}

// What the kernel needs to know of the reductions; see templates/kernels/reduce/passes.cuh.
std::string reduction_members(const ElementSignature& signature) {
  const Analysis& analysis = signature.operation.analysis;
  const Reductions& reductions = analysis.reductions;
  std::vector<int> passes;
  for (const ReductionCall& call : reductions.calls) passes.push_back(call.pass);
  std::string slots;
  std::vector<std::string> arguments{"pass"};
  if (analysis.needs_element_index()) arguments.emplace_back("kgen::language::NoIndex()");
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const std::string_view type = storage_type(signature.inputs[i]);
    const int subscripts = signature.operation.subscripts[i];
    arguments.push_back(subscripts != 0
                            ? fmt::format("kgen::NoArray<kgen::{}, {}>()", type, subscripts)
                            : fmt::format("kgen::{}()", type));
  }
  for (std::size_t i = 0; i < signature.outputs.size(); ++i) {
    slots +=
        fmt::format("    kgen::Slot<kgen::{}> out{};\n", storage_type(signature.outputs[i]), i);
    arguments.push_back(fmt::format("out{}", i));
  }
  return fmt::format(R"(
  enum : int {{ kReductions = {}, kPasses = {}, kStateBytes = {}, kHasFunctions = {} }};
  enum : bool {{ kHasLoops = {} }};

  static constexpr __device__ int pass_of(int reduction) {{
    constexpr int kPassOf[] = {{{}}};
    return kPassOf[reduction];
  }}

  template <class Probe>
  static __device__ __forceinline__ auto probe(const Probe& pass) {{
{}{}  }}
)",
                     passes.size(), reductions.pass_count, reductions.state_bytes(),
                     reductions.has_user_function, reductions.has_loop, fmt::join(passes, ", "),
                     slots, with_list("    return apply", arguments, ";"));
}

// The template parameter for an indexed operand's type.
std::string indexed_type(std::size_t operand) {
  return fmt::format("kgen_Array{}", operand);
}

// The head of the expression's function, or of the one that calls it. Both may be given the pass
// and the element's index before the operands. With `auto`, naming a call's type instantiates it.
std::string function_head(const Operation& operation, std::string_view indent,
                          std::string_view name, std::vector<std::string> parameters) {
  std::vector<std::string> types;
  if (operation.analysis.needs_element_index()) {
    types.emplace_back("class kgen_Index");
    parameters.insert(parameters.begin(), "const kgen_Index& kgen_at");
  }
  if (operation.reduces()) {
    types.insert(types.begin(), "class kgen_Pass");
    parameters.insert(parameters.begin(), "const kgen_Pass& kgen_pass");
  }
  for (std::size_t i = 0; i < operation.names.size(); ++i) {
    if (operation.is_indexed(i)) types.push_back("class " + indexed_type(i));
  }
  const std::string start =
      fmt::format("{}{}__device__ __forceinline__ {} {}", indent, indent.empty() ? "" : "static ",
                  operation.reduces() ? "auto" : "void", name);
  return (types.empty() ? "" : fmt::format("{}template <{}>\n", indent, fmt::join(types, ", "))) +
         with_list(start, parameters, " {");
}

// The struct that kernels call. Its names are its own, so no user's name can clash.
std::string element_struct(const ElementSignature& signature, std::string_view body) {
  std::vector<std::string> parameters;
  const auto add = [&](const std::string& type, std::string_view prefix, std::size_t i) {
    const std::size_t operand = parameters.size();
    parameters.push_back(fmt::format(
        "{} {}{}", signature.operation.is_indexed(operand) ? indexed_type(operand) : type, prefix,
        i));
  };
  for (std::size_t i = 0; i < signature.inputs.size(); ++i)
    add(fmt::format("kgen::{}", storage_type(signature.inputs[i])), "in", i);
  for (std::size_t i = 0; i < signature.outputs.size(); ++i)
    add(fmt::format("kgen::Slot<kgen::{}>&", storage_type(signature.outputs[i])), "out", i);
  return fmt::format("struct kgen_element {{\n{}{}  }}\n{}}};\n",
                     function_head(signature.operation, "  ", "apply", parameters), body,
                     signature.operation.reduces() ? reduction_members(signature) : "");
}

// Keeping all of a narrow float's NaN costs instructions, so it is done only if the code can tell.
std::string_view read_function(const Analysis& analysis, Dtype dtype) {
  if (info(dtype).kind != DtypeKind::Float || info(dtype).size >= 4) return "read";
  if (analysis.reads_bits) return "read_with_payload";
  return analysis.reads_signs ? "read_with_sign" : "read";
}

// An earlier pass may subscript with a result that is not known yet, so only the last one reports.
std::string input_argument(const ElementSignature& signature, std::size_t i) {
  const Operation& operation = signature.operation;
  const std::string_view read = read_function(operation.analysis, signature.inputs[i]);
  if (!operation.is_indexed(i)) return fmt::format("kgen::{}(in{})", read, i);
  return fmt::format("kgen::indexed_input<{}>(in{}, [](kgen::{} x) {{ return kgen::{}(x); }})",
                     operation.reduces() ? "kgen_Pass::kIsLast" : "true", i,
                     storage_type(signature.inputs[i]), read);
}

std::string call_of_expression(const ElementSignature& signature) {
  std::vector<std::string> arguments;
  if (signature.operation.reduces()) arguments.emplace_back("kgen_pass");
  if (signature.operation.analysis.needs_element_index()) arguments.emplace_back("kgen_at");
  for (std::size_t i = 0; i < signature.inputs.size(); ++i)
    arguments.push_back(input_argument(signature, i));
  for (std::size_t i = 0; i < signature.outputs.size(); ++i) {
    arguments.push_back(signature.operation.is_indexed(signature.inputs.size() + i)
                            ? fmt::format("kgen::indexed_output(out{})", i)
                            : fmt::format("{{out{}}}", i));
  }
  return with_list(fmt::format("    {}::kgen_expression", kUserNamespace), arguments, ";");
}

// The operands' types in the expression, inputs first.
std::vector<std::string> parameter_types(const ElementSignature& signature) {
  std::vector<std::string> types;
  for (const Dtype dtype : signature.inputs) types.push_back("const " + read_type(dtype));
  for (const Dtype dtype : signature.outputs) {
    types.push_back(fmt::format("kgen::Output<kgen::{}>", storage_type(dtype)));
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (signature.operation.is_indexed(i)) types[i] = indexed_type(i);
  }
  return types;
}

// Each numbered call of a reduction goes to the pass. A failed check ends its element in
// every pass, but only the last one reports it.
std::string reduction_macros(const Analysis& analysis) {
  std::string text;
  const std::vector<ReductionCall>& calls = analysis.reductions.calls;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const ReductionFunction& function = *calls[i].function;
    text += fmt::format(
        "#define kgen_{0}_{1}(...) kgen_pass.template "
        "take<{0}>(kgen::language::{2}(__VA_ARGS__))\n",
        i, function.name, function.reducer);
    if (calls[i].stop_offset == 0) continue;
    // The last reduction's statement also ends the probe.
    text +=
        fmt::format("#define kgen_{}_() if ({}) return;\n", i,
                    i + 1 == calls.size() ? "!kgen_Pass::kIsLast"
                                          : fmt::format("kgen_Pass::kNumber == {}", calls[i].pass));
  }
  if (!analysis.has_checks) return text;
  return text +
         "#define kgen_check(...) do { if (!(__VA_ARGS__) && kgen_pass.has_element()) \\\n"
         "    return kgen_Pass::kIsLast ? kgen_at.fail() : void(); } while (0)\n";
}

// The expression's function, up to where the user's text begins.
std::string expression_opening(const ElementSignature& signature,
                               const std::vector<std::string>& types) {
  const Operation& operation = signature.operation;
  std::vector<std::string> parameters;
  for (std::size_t i = 0; i < types.size(); ++i)
    parameters.push_back(fmt::format("{} {}", types[i], operation.names[i]));
  std::string text = function_head(operation, "", "kgen_expression", parameters);
  if (operation.analysis.uses_index && !operation.analysis.declares_index) {
    text += "  [[maybe_unused]] const auto index = kgen_at.index();\n";
  }
  if (operation.analysis.uses_coord) {
    text += "  const auto coord = [&](long long kgen_axis) { return kgen_at.coord(kgen_axis); };\n";
  }
  if (operation.analysis.uses_extent) {
    text +=
        "  const auto extent = [&](long long kgen_axis) { return kgen_at.extent(kgen_axis); };\n";
  }
  if (operation.reduces()) return text + reduction_macros(operation.analysis);
  if (operation.analysis.has_checks) {
    text += "#define kgen_check(...) do { if (!(__VA_ARGS__)) return kgen_at.fail(); } while (0)\n";
  }
  return text;
}

std::string builtin_statement(const Builtin& builtin, const ElementSignature& signature,
                              Dtype result) {
  const Operation& operation = signature.operation;
  if (!builtin.code.empty())
    return fmt::format("  {}\n", with_numbered_calls(builtin.code, operation.analysis.reductions));
  if (builtin.rule == ResultRule::Same) return fmt::format("  y = {};\n", builtin.parameters);
  if (builtin.name == "nextafter" && info(result).size == 2) {
    return fmt::format("  y = nextafter_in<{}>({});\n", info(result).name, builtin.parameters);
  }
  const Dtype output = signature.outputs[0];
  const bool is_float = info(result).kind == DtypeKind::Float && result != Dtype::F64;
  if (builtin.name == "pow" && is_float && (output == Dtype::F16 || output == Dtype::BF16) &&
      !operation.options.fast_math) {
    return fmt::format("  y = kgen::language::narrow_pow<kgen::{}>({});\n", info(output).name,
                       builtin.parameters);
  }
  return fmt::format("  y = {}({});\n", builtin.name, builtin.parameters);
}

// With no cast, `take` keeps every bit, as `copy` does.
constexpr std::string_view kTakeAsStored =
    "    const auto x = kgen::indexed_input<true>(in0, [](auto stored) { return stored; });\n"
    "    out0 = {x[in1 < 0 ? in1 + x.extent(0) : in1], true};\n";

// Stands for the `#line` that ends a user's text, whose number is known only in the finished
// source.
constexpr char kResumeMark = '\0';

// The blank line ends whatever a last backslash would continue.
std::string users_text(std::string_view name, std::string_view text) {
  return fmt::format("#line 1 \"{}\"\n{}\n\n{}\n", name, without_known_includes(text), kResumeMark);
}

// Compilers predefine macros with unreserved names, such as NULL, CUDART_VERSION and linux.
bool may_be_macro(std::string_view name) noexcept {
  const bool has_capital =
      std::any_of(name.begin(), name.end(), [](char c) { return c >= 'A' && c <= 'Z'; });
  return (name.size() > 2 && has_capital) || name == "linux" || name == "unix" || name == "i386";
}

std::string undefine(std::string_view macro) {
  return fmt::format("#undef {}\n", macro);
}

// The preamble and the expression's function. The user's macros reach the expression and no
// further.
std::string users_code(const ElementSignature& signature) {
  const Operation& operation = signature.operation;
  const std::string& preamble = operation.options.preamble;
  const Analysis& analysis = operation.analysis;
  const auto is_macro = [&macros = analysis.preamble_macros](std::string_view name) {
    return std::binary_search(macros.begin(), macros.end(), name);
  };

  // A type that a macro would rewrite, as `#define f32 float` does, gets another name beforehand.
  std::string text;
  std::vector<std::string> types = parameter_types(signature);
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::vector<Token> words = tokenize(types[i]);
    if (std::any_of(words.begin(), words.end(),
                    [&](const Token& word) { return is_macro(word.text); })) {
      text += fmt::format("using kgen_type{} = {};\n", i, types[i]);
      types[i] = fmt::format("kgen_type{}", i);
    }
  }
  for (const std::string_view name : analysis.barriers) {
    text += fmt::format("#define {0} {1}{0}\n", name, kRefusedPrefix);
  }
  if (!preamble.empty()) text += users_text("preamble", preamble);
  for (const std::string& name : operation.names) {
    if (may_be_macro(name) || is_macro(name)) text += undefine(name);
  }
  text += expression_opening(signature, types) +
          users_text("expression", with_numbered_calls(operation.expression, analysis.reductions) +
                                       std::string(analysis.terminator)) +
          "}\n";

  for (const auto* macros : {&analysis.preamble_macros, &analysis.expression_macros}) {
    for (const std::string& macro : *macros) {
      // Portable code often has `#ifndef __device__`, and a definition that is then skipped.
      if (!macro.starts_with("__")) text += undefine(macro);
    }
  }
  for (const std::string_view name : analysis.barriers) text += undefine(name);
  return text;
}

std::string with_prelude(std::string_view code, SourceForm form,
                         std::span<const std::string_view> facts = {}) {
  return fmt::format("{}\n{}", render_prelude(code, facts, form), code);
}

bool is_integer_dtype(Dtype dtype) noexcept {
  return info(dtype).kind == DtypeKind::Signed || info(dtype).kind == DtypeKind::Unsigned;
}

// What the prelude's sections may depend on, besides the names in the code.
std::vector<std::string_view> prelude_facts(const ElementSignature& signature) {
  const auto has_f64 = [](std::span<const Dtype> dtypes) {
    return std::any_of(dtypes.begin(), dtypes.end(),
                       [](Dtype dtype) { return dtype == Dtype::F64 || dtype == Dtype::C128; });
  };
  const auto& [operation, inputs, outputs] = signature;
  std::vector<std::string_view> facts;
  if (std::any_of(outputs.begin(), outputs.end(), is_integer_dtype))
    facts.emplace_back("integer_output");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (operation.is_indexed(inputs.size() + i))
      facts.insert(facts.end(), {"atomic_add", storage_type(outputs[i])});
  }
  // A built-in's result depends on its inputs' dtypes alone.
  if (operation.builtin.empty() && (has_f64(inputs) || has_f64(outputs)))
    facts.emplace_back("KGEN_HAS_F64");
  if (operation.analysis.uses_complex_members) facts.emplace_back("KGEN_COMPLEX_MEMBERS");
  return facts;
}

}  // namespace

std::string_view storage_type(Dtype dtype) {
  return dtype == Dtype::Bool ? "bool8" : info(dtype).name;
}

std::string number_lines(std::string_view source) {
  std::string text;
  std::size_t line = 1;
  for (std::size_t mark = 0; (mark = source.find(kResumeMark)) != std::string_view::npos;) {
    line += std::count(source.begin(), source.begin() + mark, '\n');
    text.append(source.substr(0, mark)).append(fmt::format("#line {} \"kgen\"", line + 1));
    source.remove_prefix(mark + 1);
  }
  return text.append(source);
}

std::string render_body(const Operation& operation, std::span<const Dtype> inputs,
                        std::span<const Dtype> outputs, SourceForm form) {
  const ElementSignature signature{operation, inputs, outputs};
  std::string code;
  if (operation.builtin.empty()) {
    code = users_code(signature);
  } else {
    const Builtin& builtin = builtin_named(operation.builtin);
    const Dtype result = result_dtype(builtin, inputs);
    if (builtin.rule == ResultRule::Same && result == outputs[0]) {
      return with_prelude(element_struct(signature, "    out0 = {in0, true};\n"), form);
    }
    if (builtin.rule == ResultRule::Taken && result == outputs[0])
      return with_prelude(element_struct(signature, kTakeAsStored), form);
    code = expression_opening(signature, parameter_types(signature)) +
           builtin_statement(builtin, signature, result) + "}\n";
  }
  return with_prelude(
      fmt::format("namespace {0} {{\n\n{1}\n}}  // namespace {0}\n\n{2}", kUserNamespace, code,
                  element_struct(signature, call_of_expression(signature))),
      form, prelude_facts(signature));
}

}  // namespace kgen::codegen
