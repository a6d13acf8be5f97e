#pragma once

#include <optional>

#include "python/arrays/arrays.hpp"

namespace kgen::python {

/// A call that is only described, to be inspected, prepared or exported, needs no memory.
enum class Purpose : bool { Run, Describe };

/// Where a call's work goes, as far as its arrays have told.
struct Placement {
  std::optional<Device> device;
  void* stream = nullptr;
};

/// What an array lends along with its view.
struct Loan {
  nb::object owner;             ///< If it is set, the view is good only while this lives.
  std::optional<void*> stream;  ///< The one that the array itself names.
};

/// The one way from an array to a view, for the arrays of one call. DLPack gives a pointer and
/// strides even where there is no memory behind them, or where the values need a mask or a sign
/// that is kept elsewhere. The gate admits only plain memory that means what it says.
class Gate {
 public:
  explicit Gate(Purpose purpose) noexcept : purpose_(purpose) {}

  /// Throws InvalidArgument, which says what kind of array this is, if it is refused.
  View admit(nb::handle array, const Producer& producer, const Placement& placement, Loan& loan);

  Purpose purpose() const noexcept { return purpose_; }

  /// Whether a tensor was admitted while one of PyTorch's modes is on.
  bool saw_mode() const noexcept { return in_mode_.value_or(false); }

  /// Whether autograd is following an array that was admitted.
  bool saw_gradient() const noexcept { return saw_gradient_; }

 private:
  View admit_tensor(nb::handle tensor, const Producer& producer, nb::object& capsule);

  Purpose purpose_;
  std::optional<bool> in_mode_;  // Asked at the first tensor.
  bool saw_gradient_ = false;
};

/// Tells the arrays' frameworks that their values have changed.
void note_written(std::span<PyObject* const> arrays);

}  // namespace kgen::python
