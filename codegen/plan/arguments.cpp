#include "codegen/plan/arguments.hpp"

namespace kgen::codegen {

void set_operands(std::uint64_t* words, Operands operands) noexcept {
  for (const Input& input : operands.inputs) {
    const View* view = input.view();
    words =
        view != nullptr ? put_operand(words, view->data()) : put_operand(words, *input.scalar());
  }
  for (const View& output : operands.outputs) words = put_operand(words, output.data());
}

void Arguments::add_operand(const Scalar& scalar, std::size_t i) {
  declare(FieldType::Scalar, "value", 0, i);
  std::array<std::uint64_t, 2> bits{};
  put_words({bits.data(), put_operand(bits.data(), scalar)});
}

void Arguments::add_check_report() {
  report_ = words_.size();
  declare(FieldType::CheckReport, "report");
  put(0);
  put(0);
}

void Arguments::set_check_report(CheckReport report) noexcept {
  *put_operand(&words()[report_], report.flag) = report.operation;
}

void Arguments::begin_geometry(bool index64) {
  geometry_ = words_.size();
  declare(FieldType::Geometry, "geometry");
  index64_ = index64;
}

void Arguments::add_indices(const char* name, std::span<const std::int64_t> values,
                            std::size_t capacity, std::size_t operand) {
  capacity = std::max(capacity, values.size());
  if (capacity != 0) declare(FieldType::Index, name, capacity, operand);
  for (std::size_t i = 0; i < capacity; ++i) put(i < values.size() ? values[i] : 0);
}

void Arguments::add_dividers(const char* name, std::span<const std::int64_t> divisors,
                             std::size_t capacity) {
  capacity = std::max(capacity, divisors.size());
  if (capacity != 0) declare(FieldType::Divider, name, capacity);
  for (std::size_t i = 0; i < capacity; ++i) put_divider(i < divisors.size() ? divisors[i] : 1);
}

void Arguments::put_affine(const Layout& layout, const OperandLayout& operand, std::int64_t origin,
                           PointFormat point) {
  put(origin);
  std::uint64_t wrap = 0;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const auto stride = static_cast<std::uint64_t>(operand.strides[axis]);
    put((point.restarts >> axis & 1) != 0 ? stride : stride - wrap);
    wrap = stride * layout.extents[axis];
  }
  for (std::size_t axis = layout.rank(); axis < point.rank; ++axis) put(0);
}

}  // namespace kgen::codegen
