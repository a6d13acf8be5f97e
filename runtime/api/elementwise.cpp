#include "kgen/elementwise.hpp"

#include <algorithm>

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

bool Elementwise::reduces() const noexcept {
  return operation_->reduces();
}

const std::vector<int>& Elementwise::axes() const noexcept {
  return operation_->axes;
}

bool Elementwise::mentions(std::string_view name) const {
  const codegen::Analysis& analysis = operation_->analysis;
  return analysis.pastes_tokens ||
         std::binary_search(analysis.names.begin(), analysis.names.end(), name);
}

const std::string& Elementwise::kernel_name() const noexcept {
  return operation_->kernel_name;
}

std::size_t Elementwise::subscripts(std::size_t operand) const noexcept {
  return operand < operation_->subscripts.size() ? operation_->subscripts[operand] : 0;
}

bool Elementwise::is_only_subscript(std::size_t input) const noexcept {
  return input < operation_->inputs.size() &&
         (operation_->analysis.subscripts.only_inside >> input & 1) != 0;
}

bool Elementwise::mentions_floats() const {
  return operation_->analysis.mentions_floats;
}

std::string Elementwise::label() const {
  return operation_->label();
}

}  // namespace kgen
