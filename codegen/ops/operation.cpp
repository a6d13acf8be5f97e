#include "codegen/ops/operation.hpp"

#include <algorithm>
#include <utility>

#include "codegen/ops/builtins.hpp"
#include "codegen/types/dtype.hpp"
#include "kgen/operand.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"
#include "support/text.hpp"

namespace kgen {
namespace codegen {
namespace {

constexpr std::size_t kMaxCodeBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxNameBytes = 1024;
constexpr std::size_t kMaxKernelNameBytes = 128;

// Those of C++20, and the extension that GCC and NVRTC make one; each lies between spaces.
constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

bool is_well_formed_name(std::string_view name) noexcept {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  return !name.empty() && is_letter(name[0]) && std::all_of(name.begin(), name.end(), is_allowed) &&
         name.find("__") == std::string_view::npos;
}

// Why a name cannot be an operand's, or nothing.
std::string_view objection_to(const std::string& name) {
  if (name.size() > kMaxNameBytes) return "is longer than the limit of 1024 bytes";
  if (!is_well_formed_name(name)) {
    return "must be a letter followed by letters, digits and single underscores, and then a [] for "
           "each subscript";
  }
  if (kKeywords.find(' ' + name + ' ') != std::string_view::npos) return "is a C++ keyword";
  if (std::any_of(kDtypes.begin(), kDtypes.end(),
                  [&name](const DtypeInfo& dtype) { return dtype.name == name; })) {
    return "is a dtype";
  }
  if (name == "cast" || name == "index" || name == "coord" || name.starts_with("kgen_")) {
    return "is reserved, as are cast, index, coord and all that start with kgen_";
  }
  return {};
}

void declare_operands(Operation& operation) {
  const std::size_t count = operation.inputs.size() + operation.outputs.size();
  if (count > kMaxOperands) {
    fail("{} has {} operands; the limit is {}", operation.label(), count, kMaxOperands);
  }
  if (operation.outputs.empty()) fail("{} has no output; name at least one", operation.label());
  std::vector<std::string>& seen = operation.names;
  for (const auto* texts : {&operation.inputs, &operation.outputs}) {
    for (const std::string& text : *texts) {
      const Declaration declaration(text);
      const std::string name(declaration.name);
      if (const std::string_view objection = objection_to(name); !objection.empty()) {
        fail("{}: the operand name {} {}", operation.label(), quoted_excerpt(text), objection);
      }
      if (std::find(seen.begin(), seen.end(), name) != seen.end()) {
        fail("{}: two operands are named {}; to update in place, pass the view under two names",
             operation.label(), quoted_excerpt(name));
      }
      if (declaration.subscripts > kMaxRank) {
        fail("{}: {} has {} subscripts; the limit is {}", operation.label(), quoted_excerpt(name),
             declaration.subscripts, kMaxRank);
      }
      if (declaration.subscripts != 0) operation.indexed |= std::uint64_t{1} << seen.size();
      operation.subscripts.push_back(static_cast<std::uint8_t>(declaration.subscripts));
      seen.push_back(name);
    }
  }
}

void check_indexed_outputs(const Operation& operation) {
  for (std::size_t i = operation.inputs.size(); i < operation.names.size(); ++i) {
    if (!operation.is_indexed(i) || !operation.reduces()) continue;
    fail("{}: the indexed output {} cannot go with a reduction; make them two calls",
         operation.label(), operation.names[i]);
  }
}

void check_code(Operation& operation) {
  const std::size_t bytes = operation.expression.size() + operation.options.preamble.size();
  if (bytes > kMaxCodeBytes) {
    fail("the expression and preamble take {} bytes; the limit is 1 MiB ({} bytes)", bytes,
         kMaxCodeBytes);
  }
  operation.expression = checked_code(operation.expression, "expression");
  operation.options.preamble = checked_code(operation.options.preamble, "preamble");
  if (trimmed(operation.expression).empty()) {
    fail("the expression is empty; write one such as \"y = x\"");
  }
}

// Free text is given with its length, so that no two operations run together into the same text.
void identify(Operation& operation) {
  std::string& text = operation.identity;
  if (operation.builtin.empty()) {
    text =
        fmt::format("expression {} {}\ninputs", operation.expression.size(), operation.expression);
    for (const std::string& name : operation.inputs) text.append(" ").append(name);
    text += "\noutputs";
    for (const std::string& name : operation.outputs) text.append(" ").append(name);
  } else {
    text = "builtin " + operation.builtin;
  }
  if (const std::string& preamble = operation.options.preamble; !preamble.empty()) {
    text += fmt::format("\npreamble {} {}", preamble.size(), preamble);
  }
  if (operation.options.exact) text += "\nexact";
  if (operation.options.fast_math) text += "\nfast_math";
  if (!operation.kernel_name.empty()) text += "\nname " + operation.kernel_name;
  operation.digest = Digest::of(text);
}

}  // namespace

std::string Operation::label() const {
  if (!builtin.empty()) return builtin;
  std::string one_line(trimmed(expression));
  std::replace(one_line.begin(), one_line.end(), '\n', ' ');
  return quoted_excerpt(one_line);
}

const Operation& copy_operation() {
  return Operation::of(process_wide([] { return Elementwise::builtin("copy"); }));
}

const Operation& reshape_copy_operation() {
  return Operation::of(process_wide([] { return Elementwise::builtin("reshape_copy"); }));
}

const Operation& fill_operation() {
  return Operation::of(process_wide([] { return Elementwise::builtin("fill"); }));
}

}  // namespace codegen

Elementwise::Elementwise(std::string expression, std::vector<std::string> inputs,
                         std::vector<std::string> outputs, ElementwiseOptions options) {
  auto operation = std::make_shared<codegen::Operation>();
  operation->expression = std::move(expression);
  operation->inputs = std::move(inputs);
  operation->outputs = std::move(outputs);
  operation->options = std::move(options);
  codegen::check_code(*operation);
  codegen::declare_operands(*operation);
  operation->analysis = codegen::analyse(operation->expression, operation->options.preamble,
                                         operation->names, operation->subscripts);
  codegen::check_indexed_outputs(*operation);
  codegen::identify(*operation);
  operation_ = std::move(operation);
}

Elementwise Elementwise::builtin(std::string_view name, ElementwiseOptions options) {
  const codegen::Builtin& builtin = codegen::builtin_named(name);
  if (!options.preamble.empty()) {
    fail("{} is a built-in, which takes no preamble; write an expression instead", name);
  }
  auto operation = std::make_shared<codegen::Operation>();
  operation->builtin = builtin.name;
  operation->inputs = builtin.input_names();
  operation->outputs = {"y"};
  operation->options = std::move(options);
  operation->reshapes = builtin.name == "reshape_copy";
  codegen::declare_operands(*operation);
  if (!builtin.code.empty())
    operation->analysis =
        codegen::analyse(builtin.code, "", operation->names, operation->subscripts);
  operation->analysis.uses_own_extents = false;  // `take` needs only the subscripted one.
  operation->analysis.mentions_floats = builtin.rule == codegen::ResultRule::Floating;
  operation->analysis.reads_signs = builtin.name == "signbit" || builtin.name == "copysign";
  codegen::identify(*operation);
  return Elementwise(std::move(operation));
}

Elementwise Elementwise::over(List<int> axes) const {
  if (operation_->takes() && axes.size() != 1)
    fail("{} takes along one axis, but was given {}", operation_->label(), axes.size());
  if (!operation_->reduces() && !operation_->takes()) {
    fail("{} has no reduction, such as sum or amax, and so takes no axes", operation_->label());
  }
  if (axes.empty()) fail("{}: a reduction needs axes, but the list is empty", operation_->label());
  constexpr int kRank = kMaxRank;
  auto operation = std::make_shared<codegen::Operation>(*operation_);
  operation->axes.assign(axes.begin(), axes.end());
  operation->axis_bits = 0;
  for (const int axis : axes) {
    if (axis < -kRank || axis >= kRank) {
      fail("{}: axis {} is out of range, since a rank is at most {}", operation->label(), axis,
           kRank);
    }
    const std::uint64_t bit = std::uint64_t{1} << (axis + kRank);
    if ((operation->axis_bits & bit) != 0)
      fail("{}: axis {} is given twice", operation->label(), axis);
    operation->axis_bits |= bit;
  }
  return Elementwise(std::move(operation));
}

Elementwise Elementwise::named(std::string kernel_name) const {
  if (kernel_name.size() > codegen::kMaxKernelNameBytes ||
      !codegen::is_well_formed_name(kernel_name)) {
    fail(
        "{}: the kernel name {} must be a letter followed by letters, digits and single "
        "underscores, up to {} in all",
        operation_->label(), quoted_excerpt(kernel_name), codegen::kMaxKernelNameBytes);
  }
  auto operation = std::make_shared<codegen::Operation>(*operation_);
  operation->kernel_name = std::move(kernel_name);
  codegen::identify(*operation);
  return Elementwise(std::move(operation));
}

}  // namespace kgen
