// NumPy's `axis=` and `keepdims=`, in terms of the C++ API. That takes a list of axes which is not
// empty, and reduced outputs which keep those axes.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "kgen/context.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// Whether it is `take` or `take_along_axis`.
inline bool is_take(const Elementwise& operation) noexcept {
  return !operation.builtin_name().empty() && operation.subscripts(0) != 0;
}

/// The values of the two keywords.
struct Axes {
  enum class Kind : std::uint8_t { Missing, All, Listed };

  Kind kind = Kind::Missing;
  std::uint64_t listed = 0;  ///< Bit `axis + kMaxRank` is set for each axis.
  bool keepdims = true;

  /// As `axis=`: an Ellipsis, None or a tuple.
  nb::object to_python() const;
};

/// What an operation keeps for its reductions. One that has none refuses the keywords, but
/// `take` and `take_along_axis` have an axis too.
class Reduction {
 public:
  /// For a built-in, the defaults are the array API's, and a softmax is over the last axis.
  explicit Reduction(const Elementwise& operation);

  /// The defaults, with the keywords that are given. An Ellipsis is no axis, and None no keepdims.
  Axes axes(nb::handle axis, nb::handle keepdims) const;

  void set_defaults(nb::handle axis, nb::handle keepdims) { defaults_ = axes(axis, keepdims); }
  const Axes& defaults() const noexcept { return defaults_; }

  void set_reduced(std::span<const std::string> outputs);
  std::vector<std::string> reduced() const;
  bool is_reduced(std::size_t output) const { return reduced_[output]; }

  /// The operation over these axes of a call of this rank. It is made only once.
  const Elementwise& over(const Axes& axes, std::size_t rank);

  /// For one with no reduction: itself, with the axis that it takes along, if it is given one.
  const Elementwise& along(const Axes& axes) {
    return axes.kind == Axes::Kind::Listed ? over(axes, 0) : operation_;
  }

  /// Gives calls over all axes one rank, so that one operation serves them all.
  const Elementwise& over_all(std::span<OperandSet> calls);

 private:
  void require_reduction(const char* keyword) const;

  Elementwise operation_;
  Axes defaults_;
  std::bitset<kMaxOperands> reduced_;
  std::unordered_map<std::uint64_t, Elementwise> by_axes_;
};

/// The axes of one call, whose arrays have up to `rank` of them.
class CallAxes {
 public:
  /// Throws InvalidArgument if an axis is out of range or repeated.
  CallAxes(const Elementwise& operation, const Axes& axes, std::size_t rank);

  /// With no axis to reduce, every array gets one more, of extent 1, and the call reduces that.
  bool adds_axis() const noexcept { return reduced_.none(); }

  /// The shape of a new reduced output.
  std::vector<std::int64_t> reduced_shape(std::span<const std::int64_t> shape) const;

  /// Of a value for each axis of the call, those for the axes that such an output has.
  std::vector<std::int64_t> on_kept_axes(std::vector<std::int64_t> values) const;

  /// A reduced output with its reduced axes, whether or not it came with them.
  View with_reduced_axes(const View& output, const std::string& name) const;

 private:
  const Elementwise* operation_;  // For messages.
  std::bitset<kMaxRank> reduced_;
  std::size_t rank_;
  bool keepdims_;
};

/// Appends axes of extent 1 to every array. Broadcasting and the order of elements stay the same.
/// Throws InvalidArgument for an operation that could tell, by counting axes from the end.
void append_unit_axes(const Elementwise& operation, std::span<Input> inputs,
                      std::span<View> outputs, std::size_t count);

}  // namespace kgen::python
