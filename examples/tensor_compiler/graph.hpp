// The front end: arithmetic on tensors computes nothing, and builds a graph.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kgen/kgen.hpp"

namespace tiny {

struct Node {
  enum class Kind { Input, Constant, Apply, Transpose };

  Kind kind;
  std::optional<kgen::Input> value{};  ///< Of an input or a constant.
  std::string function{};              ///< The kgen built-in that is applied.
  std::vector<std::shared_ptr<const Node>> arguments{};
};

class Tensor {
 public:
  Tensor(const kgen::View& input) : Tensor(Node{Node::Kind::Input, input}) {}
  Tensor(float constant) : Tensor(Node{Node::Kind::Constant, constant}) {}

  /// Any of kgen's elementwise built-ins, on arguments that broadcast.
  static Tensor apply(std::string function, const std::vector<Tensor>& arguments) {
    Node node{Node::Kind::Apply, {}, std::move(function)};
    for (const Tensor& argument : arguments) node.arguments.push_back(argument.node_);
    return Tensor(std::move(node));
  }

  /// With the order of the axes reversed.
  Tensor transposed() const { return Tensor(Node{Node::Kind::Transpose, {}, {}, {node_}}); }

  const Node& node() const { return *node_; }

  friend Tensor operator+(const Tensor& a, const Tensor& b) { return apply("add", {a, b}); }
  friend Tensor operator-(const Tensor& a, const Tensor& b) { return apply("subtract", {a, b}); }
  friend Tensor operator*(const Tensor& a, const Tensor& b) { return apply("multiply", {a, b}); }

 private:
  explicit Tensor(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace tiny
