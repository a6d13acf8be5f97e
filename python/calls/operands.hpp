#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "kgen/context.hpp"
#include "python/arrays/queue.hpp"
#include "python/calls/arguments.hpp"

namespace kgen::python {

/// A Python number's exact value as bool, i64 (u64 if it must be), f64 or c128. None for an int
/// past 64 bits, and for what is no number.
std::optional<Scalar> number_from(nb::handle value);

/// As `Producer::of`, and quick for a Python number.
const Producer* array_producer(nb::handle value);

/// Reads a Python number or a typed scalar, and says which it was. Throws TypeError for the rest.
Scalar scalar_from(nb::handle value, Origin& origin);

/// Room for a call's lists, so that most calls take nothing from the heap.
class StackMemory {
 public:
  std::pmr::memory_resource* resource() noexcept { return &resource_; }

 private:
  std::array<std::byte, 8 * sizeof(Input)> room_;
  std::pmr::monotonic_buffer_resource resource_{room_.data(), room_.size()};
};

/// One call's arrays and numbers, as views and scalars.
struct Operands {
  /// The arguments must outlive it. Numbers keep their exact values, as DtypeRule takes them.
  void read(const Function& function, Queue& queue, const Arguments& arguments);
  void read_scalar(const Function& function, std::size_t input, nb::handle value);

  /// Replaces each output, a dense layout, with a new array. Returns that array, or a tuple.
  nb::object allocate_outputs(const Function& function, Queue& queue);

  /// Warns if autograd is following an array, and an output could have had a gradient.
  void check_gradients(Function& function, const Queue& queue) const;

  DtypeRule::Inputs numbers() noexcept { return {inputs, {origins.data(), inputs.size()}}; }

  OperandSet to_set() const {
    return {{inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}};
  }

  StackMemory memory;
  std::pmr::vector<Input> inputs{memory.resource()};
  std::pmr::vector<View> outputs{memory.resource()};
  std::array<Origin, kMaxOperands> origins{};
  nb::handle first_array;  ///< The first input with DLPack. Its framework allocates.
};

}  // namespace kgen::python
