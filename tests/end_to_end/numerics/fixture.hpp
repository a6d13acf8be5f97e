#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {

/// A vector of any dtype, given as C++ values of the same size.
struct Column {
  template <class T>
  Column(Dtype type, const std::vector<T>& values)
      : dtype(type),
        bytes(reinterpret_cast<const std::byte*>(values.data()),
              reinterpret_cast<const std::byte*>(values.data() + values.size())) {}
  template <class T>
  Column(const std::vector<T>& values) : Column(dtype_of<T>(), values) {}

  std::int64_t size() const { return static_cast<std::int64_t>(bytes.size() / size_of(dtype)); }

  Dtype dtype;
  std::vector<std::byte> bytes;
};

class VectorTest : public DeviceTest {
 protected:
  /// The one output of a call on vectors, read as values of T. It starts as zeros.
  template <class T>
  std::vector<T> compute(const Elementwise& operation, const std::vector<Column>& columns,
                         Dtype dtype) {
    std::vector<Buffer> buffers;
    std::vector<Input> inputs;
    for (const Column& column : columns) {
      buffers.push_back(upload(column.bytes));
      inputs.emplace_back(View(buffers.back().data(), column.dtype, {column.size()}, device()));
    }
    const std::int64_t size = columns[0].size();
    const Buffer output = upload(std::vector<std::byte>(size * size_of(dtype)));
    context().run(operation, inputs, {View(output.data(), dtype, {size}, device())});
    context().synchronize();
    return download<T>(output);
  }

  template <class T>
  std::vector<T> compute(const Elementwise& operation, const std::vector<Column>& columns) {
    return compute<T>(operation, columns, dtype_of<T>());
  }
};

}  // namespace kgen::test
