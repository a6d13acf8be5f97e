#include "examples/tensor_compiler/compiler.hpp"

#include <cstdint>
#include <utility>

namespace tiny {
namespace {

kgen::View transposed(const kgen::View& view) {
  const std::vector<std::int64_t> shape(view.shape().rbegin(), view.shape().rend());
  const std::vector<std::int64_t> strides(view.strides().rbegin(), view.strides().rend());
  return {view.data(), view.dtype(), shape, strides, view.location()};
}

}  // namespace

/// A kernel being written. Names are numbered in order of use, so graphs of the same form give the
/// same text, and share compiled code whatever their constants.
struct Program::Kernel {
  std::string add_input(const kgen::Input& input) {
    inputs.push_back(input);
    return input_names.emplace_back("x" + std::to_string(input_names.size()));
  }

  std::string add_local(const std::string& value) {
    std::string name = "t" + std::to_string(locals++);
    statements += "auto " + name + " = " + value + ";\n";
    return name;
  }

  std::string statements;
  std::vector<std::string> input_names;
  std::vector<kgen::Input> inputs;
  std::map<const Node*, std::string> names;
  int locals = 0;
};

Program::Program(kgen::Context context, const Tensor& root)
    : context_(std::move(context)), result_(in_memory(root.node())) {}

const kgen::View& Program::run() const {
  for (const Step& step : steps_) context_.run(step.call, step.inputs, {step.output});
  return result_;
}

kgen::View Program::in_memory(const Node& node) {
  if (node.kind == Node::Kind::Input) return *node.value.value().view();
  if (node.kind == Node::Kind::Transpose) return transposed(in_memory(*node.arguments[0]));
  if (!computed_.contains(&node)) computed_.emplace(&node, add_step(node));
  return computed_.at(&node);
}

kgen::View Program::add_step(const Node& node) {
  Kernel kernel;
  const std::string value = emit(node, kernel);
  const std::string expression = kernel.statements + "y = " + value + ";\n";
  const kgen::Elementwise operation(expression, kernel.input_names, {"y"});

  const std::vector<std::int64_t> shape = kgen::result_of(operation, kernel.inputs).shape;
  const kgen::View layout(nullptr, kgen::Dtype::F32, shape, context_.device());
  void* const data = buffers_.emplace_back(context_.allocate(layout.size() * sizeof(float))).data();
  const kgen::View output = layout.at(data);

  std::vector<kgen::Argument> arguments;
  for (const kgen::Input& input : kernel.inputs) {
    const kgen::View* const view = input.view();
    arguments.push_back(view != nullptr ? kgen::Argument(view->data()) : *input.scalar());
  }
  steps_.push_back(
      {expression, context_.prepare(operation, kernel.inputs, {output}), arguments, data});
  return output;
}

/// The name that a node's value has in the kernel. A node used twice is computed once.
std::string Program::emit(const Node& node, Kernel& kernel) {
  std::string& name = kernel.names[&node];
  if (!name.empty()) return name;
  if (node.kind == Node::Kind::Constant) return name = kernel.add_input(node.value.value());
  if (node.kind != Node::Kind::Apply || computed_.contains(&node)) {
    return name = kernel.add_input(in_memory(node));
  }
  std::string arguments;
  for (const auto& argument : node.arguments) {
    if (!arguments.empty()) arguments += ", ";
    arguments += emit(*argument, kernel);
  }
  return name = kernel.add_local(node.function + "(" + arguments + ")");
}

}  // namespace tiny
