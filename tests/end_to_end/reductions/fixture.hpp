// Runs a call that is given in kgen's notation on random data, between guard bytes.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <random>

#include "tests/support/devices.hpp"
#include "tests/support/planning.hpp"

namespace kgen::test {

using Shape = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;

/// The stated order, as a plain loop.
template <class T, class Combine>
T in_fixed_order(std::vector<T> values, Combine combine) {
  while (values.size() > 1) {
    const std::size_t pairs = values.size() / 2;
    for (std::size_t i = 0; i < pairs; ++i) values[i] = combine(values[2 * i], values[2 * i + 1]);
    if (values.size() % 2 == 1) values[pairs] = values.back();
    values.resize((values.size() + 1) / 2);
  }
  return values.front();
}

/// An operand's storage on the host, with guard bytes on both sides.
class Array {
 public:
  static constexpr std::size_t kGuardBytes = 256;

  explicit Array(codegen::OperandSpec spec)
      : spec_(std::move(spec)), bytes_(spec_.storage_bytes() + 2 * kGuardBytes, 0xa5) {}

  void randomize(std::mt19937& random) {
    std::normal_distribution<float> normal;
    const bool is_float = kind_of(spec_.dtype) == DtypeKind::Float;
    std::vector<Scalar> palette;  // Converting each element would take most of a test's time.
    for (int i = 0; i < 1009; ++i)
      palette.push_back(
          Scalar(is_float ? normal(random) : float(random() % 100)).cast(spec_.dtype));
    for (std::size_t at = kGuardBytes; at + kGuardBytes < bytes_.size(); at += size()) {
      std::memcpy(&bytes_[at], palette[random() % palette.size()].bits().data(), size());
    }
  }

  /// The element at a position of the call's shape.
  float get(const Shape& at) const {
    const Scalar value = Scalar(spec_.dtype, &bytes_[byte_of(at)]).cast(Dtype::F32);
    float result = 0;
    std::memcpy(&result, value.bits().data(), sizeof result);
    return result;
  }
  void set(const Shape& at, Scalar value) {
    std::memcpy(&bytes_[byte_of(at)], value.cast(spec_.dtype).bits().data(), size());
  }

  Bytes& bytes() { return bytes_; }

 private:
  std::size_t size() const { return size_of(spec_.dtype); }

  std::size_t byte_of(const Shape& at) const {
    std::int64_t offset = spec_.offset;
    for (std::size_t axis = 0; axis < spec_.shape.size(); ++axis) {
      if (spec_.shape[axis] != 1)
        offset += at[at.size() - spec_.shape.size() + axis] * spec_.strides[axis];
    }
    return kGuardBytes + offset * size();
  }

  codegen::OperandSpec spec_;
  Bytes bytes_;
};

/// A call's arrays, inputs first.
class Arrays : public std::vector<Array> {
 public:
  explicit Arrays(const codegen::CallSpec& call, unsigned seed = 1) : call_(call) {
    std::mt19937 random(seed);
    for (const codegen::OperandSpec& input : call.inputs) emplace_back(input).randomize(random);
    for (const codegen::OperandSpec& output : call.outputs) emplace_back(output);
  }

  /// Copies them to the device, lets `launch` make the call, and copies them back.
  template <class Launch>
  Arrays after(const Context& context, Launch launch) const {
    Arrays result = *this;
    std::vector<Buffer> buffers;
    std::vector<void*> storage;
    for (Array& array : result) {
      const Buffer& buffer = buffers.emplace_back(context.allocate(array.bytes().size()));
      buffer.upload(array.bytes().data(), buffer.size());
      storage.push_back(static_cast<std::byte*>(buffer.data()) + Array::kGuardBytes);
    }
    launch(call_.bind(storage, context.device()));
    context.synchronize();
    for (std::size_t i = 0; i < size(); ++i)
      buffers[i].download(result[i].bytes().data(), buffers[i].size());
    return result;
  }

  Arrays after(const Context& context) const {
    return after(context, [&](const codegen::OwnedOperands& bound) {
      context.run(call_.operation, bound.inputs, bound.outputs);
    });
  }

  /// Calls `visit` with the positions of each row, in row-major order.
  template <class Visit>
  void for_each_row(Visit visit) const {
    const codegen::OwnedOperands bound = call_.bind_placeholders();
    const codegen::Domain domain =
        codegen::Call(codegen::Operation::of(call_.operation), bound.operands()).domain;
    const auto advance = [&](Shape& at, bool reduced) {
      for (std::size_t axis = at.size(); axis-- > 0;) {
        if (domain.is_reduced(axis) != reduced) continue;
        if (++at[axis] < domain.extents[axis]) return true;
        at[axis] = 0;
      }
      return false;
    };
    Shape at(domain.rank());
    do {
      std::vector<Shape> row{at};
      while (advance(at, true)) row.push_back(at);
      visit(row);
    } while (advance(at, false));
  }

  testing::AssertionResult equal(Arrays other) {
    for (std::size_t i = 0; i < size(); ++i) {
      const Bytes& mine = (*this)[i].bytes();
      const auto differs = std::mismatch(mine.begin(), mine.end(), other[i].bytes().begin()).first;
      if (differs == mine.end()) continue;
      return testing::AssertionFailure()
             << "operand " << i << " differs at byte " << differs - mine.begin() - 256 << " of "
             << mine.size() - 512;
    }
    return testing::AssertionSuccess();
  }

 private:
  codegen::CallSpec call_;
};

inline codegen::CallSpec reduction_call(const std::string& expression, std::vector<int> axes,
                                        std::vector<std::string> outputs,
                                        std::vector<std::string> inputs,
                                        ElementwiseOptions options = {}) {
  return codegen::parse_call({expression, false, std::move(inputs), std::move(outputs),
                              std::move(options), std::move(axes)});
}

}  // namespace kgen::test
