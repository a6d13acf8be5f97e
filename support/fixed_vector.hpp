#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace kgen {

/// A vector with inline storage, for paths that may not allocate. Unused capacity is left unset,
/// so a large one is free to make and cheap to copy.
template <class T, std::size_t Capacity>
class FixedVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Not defaulted: value initialisation would then clear the whole storage.
  FixedVector() noexcept {}  // NOLINT(modernize-use-equals-default)
  FixedVector(const FixedVector& other) noexcept { *this = other; }
  FixedVector& operator=(const FixedVector& other) noexcept {
    if (this != &other) {
      size_ = other.size_;
      // A copy of fixed length is a few moves, and covers the usual sizes.
      constexpr std::size_t kUsualBytes = std::min<std::size_t>(sizeof items_, 64);
      std::memcpy(static_cast<void*>(data()), other.data(), kUsualBytes);
      if (size_ * sizeof(T) > kUsualBytes) std::copy(other.begin(), other.end(), begin());
    }
    return *this;
  }
  ~FixedVector() = default;

  void push_back(const T& item) noexcept {
    assert(size_ < Capacity);
    items_[size_++] = item;
  }

  void append(std::span<const T> items) noexcept {
    assert(size_ + items.size() <= Capacity);
    T* next = end();
    size_ += static_cast<unsigned>(items.size());
    for (const T& item : items) *next++ = item;
  }

  /// New items are left unset.
  void resize(std::size_t size) noexcept {
    assert(size <= Capacity);
    size_ = static_cast<unsigned>(size);
  }

  void clear() noexcept { size_ = 0; }
  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }

  T* data() noexcept { return items_.data(); }
  const T* data() const noexcept { return items_.data(); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size_; }
  const T* end() const noexcept { return data() + size_; }
  T& operator[](std::size_t i) noexcept { return items_[i]; }
  const T& operator[](std::size_t i) const noexcept { return items_[i]; }
  T& back() noexcept { return items_[size_ - 1]; }
  const T& back() const noexcept { return items_[size_ - 1]; }

  friend bool operator==(const FixedVector& a, const FixedVector& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  unsigned size_ = 0;  // Not 64 bits, or the compiler must assume that storing an item changes it.
  union {              // Keeps the items' default member initialisers from running.
    std::array<T, Capacity> items_;
  };
};

}  // namespace kgen
