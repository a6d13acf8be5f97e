#include "tests/end_to_end/layouts/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "codegen/manifest/manifest.hpp"
#include "codegen/manifest/notation.hpp"

namespace kgen::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using codegen::OperandSpec;

constexpr std::size_t kGuardBytes = 256;

Bytes random_bytes(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> words(size / 8 + 1);
  for (std::uint64_t& word : words) word = random();
  Bytes bytes(size);
  if (size != 0) std::memcpy(bytes.data(), words.data(), size);
  return bytes;
}

std::string mixing_expression(const Case& test) {
  std::string text = "uint64_t h = 7;";
  for (std::size_t i = 0; i < test.inputs.size(); ++i) text += fmt::format(" h = h * 31 + x{};", i);
  if (test.job == Job::Placed) text += " h = ((h * 31 + index) * 31 + coord(0)) * 31 + coord(-1);";
  for (std::size_t i = 0; i < test.outputs.size(); ++i) {
    if (test.job == Job::Sometimes) text += fmt::format(" if (h >> {} & 1)", i);
    text += fmt::format(" y{0} = h + {0};", i);
  }
  return text;
}

/// Applies the case to `storage`: the inputs', then the outputs' with a guard before each.
void compute(const Case& test, std::vector<Bytes>& storage) {
  const std::size_t inputs = test.inputs.size();
  for_each_element(test.outputs[0].shape, [&](const Shape& at, std::int64_t index) {
    const auto input = [&](std::size_t i) -> const void* {
      const OperandSpec& x = test.inputs[i];
      if (x.scalar) return x.scalar->bits().data();
      return storage[i].data() + element_offset(x, at) * size_of(x.dtype);
    };
    const auto write = [&](std::size_t i, const void* value) {
      const OperandSpec& y = test.outputs[i];
      const std::size_t size = size_of(y.dtype);
      std::memcpy(&storage[inputs + i][kGuardBytes + element_offset(y, at) * size], value, size);
    };
    if (test.job == Job::Copy) {
      write(0, input(0));
      return;
    }
    std::uint64_t hash = 7;
    for (std::size_t i = 0; i < inputs; ++i) {
      std::uint64_t value = 0;
      std::memcpy(&value, input(i), size_of(test.inputs[i].dtype));
      hash = hash * 31 + value;
    }
    if (test.job == Job::Placed) hash = ((hash * 31 + index) * 31 + at.front()) * 31 + at.back();
    for (std::size_t i = 0; i < test.outputs.size(); ++i) {
      const std::uint64_t value = hash + i;
      if (test.job != Job::Sometimes || (hash >> i & 1) != 0) write(i, &value);
    }
  });
}

}  // namespace

Case Case::of(Job job, const std::vector<std::string>& outputs,
              const std::vector<std::string>& inputs) {
  Case test{job, {}, {}};
  for (const std::string& text : inputs) test.inputs.push_back(codegen::parse_operand(text));
  for (const std::string& text : outputs) test.outputs.push_back(codegen::parse_operand(text));
  return test;
}

codegen::CallSpec Case::call() const {
  const ElementwiseOptions options{.exact = exact};
  if (job == Job::Copy) return {Elementwise::builtin("copy", options), inputs, outputs};

  const auto name = [](std::vector<OperandSpec>& operands, char letter) {
    std::vector<std::string> names;
    for (OperandSpec& operand : operands) {
      operand.name = names.emplace_back(fmt::format("{}{}", letter, names.size()));
    }
    return names;
  };
  Case named = *this;
  const Elementwise operation(mixing_expression(*this), name(named.inputs, 'x'),
                              name(named.outputs, 'y'), options);
  return {operation, named.inputs, named.outputs};
}

std::int64_t element_offset(const OperandSpec& operand, const Shape& at) {
  const std::size_t rank = operand.shape.size();
  const std::int64_t* own = at.data() + (at.size() - rank);
  const std::int64_t* shape = operand.shape.data();
  const std::int64_t* strides = operand.strides.data();
  std::int64_t offset = operand.offset;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] != 1) offset += own[axis] * strides[axis];
  }
  return offset;
}

::testing::AssertionResult runs_correctly(const Context& context, const Case& test) {
  const codegen::CallSpec call = test.call();
  std::vector<Bytes> expected;
  std::vector<Buffer> buffers;
  std::vector<void*> storage;
  const auto place = [&](const OperandSpec& operand, std::size_t guard) {
    const std::size_t size = operand.scalar ? 1 : operand.storage_bytes() + 2 * guard;
    expected.push_back(random_bytes(size, expected.size()));
    buffers.push_back(context.allocate(size));
    buffers.back().upload(expected.back().data(), size);
    storage.push_back(static_cast<char*>(buffers.back().data()) + guard);
  };
  for (const OperandSpec& input : test.inputs) place(input, 0);
  for (const OperandSpec& output : test.outputs) place(output, kGuardBytes);

  const codegen::OwnedOperands bound = call.bind(storage, context.device());
  context.run(call.operation, bound.inputs, bound.outputs);
  compute(test, expected);

  for (std::size_t i = 0; i < buffers.size(); ++i) {
    Bytes actual(expected[i].size());
    buffers[i].download(actual.data(), actual.size());
    if (actual == expected[i]) continue;
    const auto wrong = std::mismatch(actual.begin(), actual.end(), expected[i].begin()).first;
    return ::testing::AssertionFailure()
           << "byte " << wrong - actual.begin() << " of the allocation of operand " << i
           << " is wrong after " << codegen::format_manifest_line({call});
  }
  return ::testing::AssertionSuccess();
}

}  // namespace kgen::test
