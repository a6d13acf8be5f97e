#pragma once

#include <vector>

#include "support/fixed_vector.hpp"

namespace kgen {

/// A vector that allocates only once it has more than `Inline` items.
template <class T, std::size_t Inline>
class SmallVector {
 public:
  void push_back(const T& item) {
    if (few_.size() < Inline) [[likely]] {
      few_.push_back(item);
    } else {
      if (many_.empty()) many_.assign(few_.begin(), few_.end());
      many_.push_back(item);
    }
  }

  std::size_t size() const noexcept { return many_.empty() ? few_.size() : many_.size(); }
  T* begin() noexcept { return many_.empty() ? few_.data() : many_.data(); }
  const T* begin() const noexcept { return many_.empty() ? few_.data() : many_.data(); }
  T* end() noexcept { return begin() + size(); }
  const T* end() const noexcept { return begin() + size(); }

 private:
  std::vector<T> many_;
  FixedVector<T, Inline> few_;
};

}  // namespace kgen
