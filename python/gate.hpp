#pragma once

#include <optional>

#include "python/arrays.hpp"

namespace kgen::python {

enum class Purpose : bool { Run, Inspect };

/// The one way from an array to a view, for the arrays of one call. DLPack gives a pointer and
/// strides even where there is no memory behind them, or where the values need a mask or a sign
/// that is kept elsewhere. The gate admits only plain memory that means what it says.
class Gate {
 public:
  /// A call that is only inspected needs no memory.
  explicit Gate(Purpose purpose) noexcept : purpose_(purpose) {}

  /// As `import_array`, but throws InvalidArgument, which says what kind of array this is.
  View admit(nb::handle array, const Producer& producer, void* stream, nb::object& capsule);

  /// Whether autograd is following an array that was admitted.
  bool saw_gradient() const noexcept { return saw_gradient_; }

 private:
  View admit_tensor(nb::handle tensor, const Producer& producer, nb::object& capsule);

  Purpose purpose_;
  std::optional<bool> in_mode_;  // Asked at the first tensor.
  bool saw_gradient_ = false;
};

/// Tells the array's framework that its values have changed.
void note_written(nb::handle array);

}  // namespace kgen::python
