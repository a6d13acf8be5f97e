#pragma once

#include <initializer_list>
#include <span>

namespace kgen {

/// A borrowed sequence, for parameters: a span that a braced list also converts to. Like the list,
/// it must not outlive the expression that made it.
template <class T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;
  constexpr List(std::span<const T> items) noexcept : std::span<const T>(items) {}
  constexpr List(std::initializer_list<T> items) noexcept
      : std::span<const T>(items.begin(), items.size()) {}
};

}  // namespace kgen
