#pragma once

#include <bitset>
#include <cstdint>
#include <string>

#include "kgen/elementwise.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// Throws if warnings are errors.
inline void warn(const std::string& text) {
  if (PyErr_WarnEx(PyExc_UserWarning, text.c_str(), 1) != 0) throw nb::python_error();
}

/// One operation's warnings about results that may surprise. Each is given once.
class Warnings {
 public:
  enum Kind : std::uint8_t { LostGradient, NarrowResult, WrappedNumber, Count };

  explicit Warnings(const Elementwise& operation) : label_(operation.label()) {}

  /// `message()` gives the text. Throws, each time, if warnings are errors.
  template <class Message>
  void give_once(Kind kind, const Message& message) {
    if (given_[kind]) return;
    warn(fmt::format("{}: {}", label_, message()));
    given_[kind] = true;
  }

 private:
  std::string label_;
  std::bitset<Count> given_;
};

}  // namespace kgen::python
