#include "codegen/manifest/notation.hpp"

#include <algorithm>
#include <charconv>

#include "codegen/types/dtype.hpp"
#include "codegen/types/scalar.hpp"
#include "codegen/types/view.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

/// Takes tokens from the front of an operand's text.
class Tokens {
 public:
  Tokens(std::string_view text, std::span<const SizeRange> sizes)
      : rest_(trimmed(text)), sizes_(sizes) {}

  std::span<const SizeRange> sizes() const noexcept { return sizes_; }

  bool accept(char symbol) {
    if (!rest_.starts_with(symbol)) return false;
    take(1);
    return true;
  }

  /// Everything before the next of the symbols.
  std::string_view until(std::string_view symbols) {
    return trimmed(take(std::min(rest_.size(), rest_.find_first_of(symbols))));
  }

  std::int64_t integer() {
    std::int64_t value = 0;
    const auto read = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (read.ec == std::errc::invalid_argument) expected("a whole number");
    const std::string_view digits = take(static_cast<std::size_t>(read.ptr - rest_.data()));
    if (read.ec != std::errc()) fail("{} is past the limit of 2^62 bytes", quoted_excerpt(digits));
    return value;
  }

  Product product() {
    Product product;
    do {
      std::int64_t factor = 1;
      if (rest_.starts_with('-') && !leading_size_name(rest_.substr(1)).empty()) {
        take(1);
        factor = -1;
      }
      if (leading_size_name(rest_).empty()) {
        factor = integer();
      } else {
        if (product.sizes.size() == kMaxSizeNames)
          fail("a product is past the limit of {} sizes", kMaxSizeNames);
        product.sizes.push_back(size_named(take(leading_size_name(rest_).size())));
      }
      if (__builtin_mul_overflow(product.factor, factor, &product.factor))
        fail("a product is past the limit of 2^62");
    } while (accept('*'));
    return product;
  }

  std::vector<Product> list() {
    if (!accept('[')) expected("'['");
    std::vector<Product> items;
    items.reserve(4);
    while (!accept(']')) {
      if (items.size() == kMaxRank) fail("the rank is past the limit of {}", kMaxRank);
      items.push_back(product());
      if (!accept(',') && !rest_.starts_with(']')) expected("',' or ']'");
    }
    return items;
  }

  bool done() const { return rest_.empty(); }

  [[noreturn]] void expected(std::string_view what) const {
    fail("expected {} at {}", what, done() ? "the end" : quoted_excerpt(rest_));
  }

 private:
  std::size_t size_named(std::string_view name) const {
    const auto found = std::find_if(sizes_.begin(), sizes_.end(),
                                    [&](const SizeRange& size) { return size.name == name; });
    if (found != sizes_.end()) return found - sizes_.begin();
    std::vector<std::string_view> known;
    for (const SizeRange& size : sizes_) known.push_back(size.name);
    fail(R"(unknown size {}: expected a whole number, or a name from a manifest line's "sizes"{})",
         quoted_excerpt(name), suggestion(name, known));
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    while (!done() && (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r'))) {
      rest_.remove_prefix(1);
    }
    return taken;
  }

  std::string_view rest_;
  std::span<const SizeRange> sizes_;
};

void read_layout(Tokens& tokens, OperandSpec& operand) {
  LayoutFormula layout;
  layout.shape = tokens.list();
  if (tokens.accept(':')) {
    const std::size_t count = layout.strides.emplace(tokens.list()).size();
    if (count != layout.shape.size())
      fail("{} strides for a shape of rank {}", count, layout.shape.size());
  }
  if (tokens.accept('+')) layout.offset = tokens.product();

  // A view that fits no storage is refused, and the greatest sizes are the likeliest to give one.
  FixedVector<std::int64_t, kMaxSizeNames> values;
  if (layout.sizes_used() != 0) {
    for (const SizeRange& size : tokens.sizes()) values.push_back(size.greatest);
    operand.lay_out(layout, values);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = tokens.sizes()[i].least;
    operand.formula = std::make_shared<const LayoutFormula>(layout);
  }
  operand.lay_out(layout, values);
}

OperandSpec read_operand(Tokens tokens) {
  OperandSpec operand;
  if (Tokens named = tokens; named.until("=("), named.accept('=')) {
    const Declaration declaration(tokens.until("="));
    if (declaration.name.empty()) fail("expected a name before '='");
    if (declaration.name.find('[') != std::string_view::npos)
      fail("expected an empty [] for each subscript before '=', as in table[][]=f32[8,8]");
    operand.name = trimmed(declaration.name);
    operand.subscripts = declaration.subscripts;
    tokens.accept('=');
  }
  const std::string_view word = tokens.until("[(");
  if (word.empty()) tokens.expected("a dtype");
  operand.dtype = parse_dtype(word);
  if (tokens.done()) tokens.expected("a shape, such as [64,128], or a value, such as (2),");
  if (tokens.accept('(')) {
    const std::string_view value = tokens.until(")");
    if (!tokens.accept(')')) tokens.expected("')'");
    operand.scalar = parse_number(operand.dtype, value);
  } else {
    read_layout(tokens, operand);
  }
  if (!tokens.done()) tokens.expected("nothing more");
  return operand;
}

std::vector<OperandSpec> parse_operands(const std::vector<std::string>& texts,
                                        std::span<const SizeRange> sizes) {
  std::vector<OperandSpec> operands;
  operands.reserve(texts.size());
  for (const std::string& text : texts) operands.push_back(parse_operand(text, sizes));
  return operands;
}

Elementwise operation_of(const CallText& text, const std::vector<std::string>& inputs,
                         const std::vector<std::string>& outputs, KnownOperations* known) {
  constexpr std::size_t kMaxKnown = 1024;
  constexpr std::size_t kMaxKeyBytes = 8192;
  const ElementwiseOptions& options = text.options;
  const auto make = [&] {
    return text.is_builtin ? Elementwise::builtin(lower_case(trimmed(text.operation)), options)
                           : Elementwise(text.operation, inputs, outputs, options);
  };
  if (known == nullptr) return make();

  // Unambiguous, because the sizes are given and no name holds '='.
  std::string key =
      fmt::format("{:d}{:d}{:d} {} {} {} ", text.is_builtin, options.exact, options.fast_math,
                  inputs.size(), text.operation.size(), options.preamble.size());
  key.append(text.operation).append(options.preamble);
  for (const auto* names : {&inputs, &outputs}) {
    for (const std::string& name : *names) key.append(name).push_back('=');
  }
  if (const auto found = known->find(key); found != known->end()) return found->second;
  Elementwise operation = make();
  if (known->size() == kMaxKnown) known->clear();
  if (key.size() <= kMaxKeyBytes) known->emplace(std::move(key), operation);
  return operation;
}

}  // namespace

OperandSpec parse_operand(std::string_view text, std::span<const SizeRange> sizes) {
  try {
    return read_operand(Tokens(text, sizes));
  } catch (const InvalidArgument& error) {
    fail("operand {}: {}", quoted_excerpt(text), error.what());
  }
}

std::string format_operand(const OperandSpec& operand, std::span<const SizeRange> sizes) {
  std::string text = operand.name.empty() ? "" : operand.declaration() + "=";
  if (operand.scalar) return text + operand.scalar->text();
  if (operand.formula) return text.append(info(operand.dtype).name) + operand.formula->text(sizes);
  text += format_view({nullptr, operand.dtype, operand.shape, operand.strides, Device::host()});
  return operand.offset == 0 ? text : fmt::format("{}+{}", text, operand.offset);
}

std::vector<std::string> complete_names(std::vector<OperandSpec>& operands, const char* prefix) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (OperandSpec& operand : operands) {
    if (operand.name.empty()) operand.name = prefix + std::to_string(names.size());
    names.push_back(operand.declaration());
  }
  return names;
}

CallSpec parse_call(const CallText& text, KnownOperations* known) {
  if (const std::size_t count = text.inputs.size() + text.outputs.size(); count > kMaxOperands) {
    fail("{} operands are past the limit of {}", count, kMaxOperands);
  }
  if (text.outputs.empty()) fail("a call needs at least one output");
  std::vector<OperandSpec> inputs = parse_operands(text.inputs, text.sizes);
  std::vector<OperandSpec> outputs = parse_operands(text.outputs, text.sizes);
  for (const OperandSpec& output : outputs) {
    if (output.scalar) {
      fail("output {} is a value; write {}[] for one element in memory",
           quoted_excerpt(format_operand(output)), info(output.dtype).name);
    }
  }
  Elementwise operation = text.is_builtin ? operation_of(text, {}, {}, known)
                                          : operation_of(text, complete_names(inputs, "in"),
                                                         complete_names(outputs, "out"), known);
  if (!text.kernel_name.empty()) operation = operation.named(text.kernel_name);
  if (text.axes) operation = operation.over(*text.axes);
  return {std::move(operation), std::move(inputs), std::move(outputs)};
}

}  // namespace kgen::codegen
