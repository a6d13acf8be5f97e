#include "kgen/elementwise.hpp"

#include "codegen/ops/operation.hpp"

namespace kgen {

const std::string& Elementwise::builtin_name() const noexcept {
  return operation_->builtin;
}

const std::string& Elementwise::expression() const noexcept {
  return operation_->expression;
}

const std::vector<std::string>& Elementwise::inputs() const noexcept {
  return operation_->inputs;
}

const std::vector<std::string>& Elementwise::outputs() const noexcept {
  return operation_->outputs;
}

const ElementwiseOptions& Elementwise::options() const noexcept {
  return operation_->options;
}

std::string Elementwise::label() const {
  return operation_->label();
}

}  // namespace kgen
