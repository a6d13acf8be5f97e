#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace kgen {

/// A vector that allocates only once it has more than `Inline` items.
template <class T, std::size_t Inline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Not defaulted: value initialisation would then clear the whole storage.
  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default)
  SmallVector(const SmallVector& other) {
    resize(other.size());
    std::copy(other.begin(), other.end(), begin_);
  }
  SmallVector(SmallVector&& other) noexcept { *this = std::move(other); }
  SmallVector& operator=(const SmallVector& other) { return *this = SmallVector(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    const std::size_t count = other.size();
    many_ = std::move(other.many_);
    if (many_.empty()) std::copy_n(other.begin_, count, few_.data());
    point_at(count);
    other.point_at(0);
    return *this;
  }
  ~SmallVector() = default;

  void push_back(const T& item) {
    if (end_ == limit_) [[unlikely]]
      reserve(2 * size());
    *end_++ = item;
  }
  /// New items are left unset.
  void resize(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - begin_)) [[unlikely]]
      reserve(2 * size);
    end_ = begin_ + size;
  }

  std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  T* begin() noexcept { return begin_; }
  const T* begin() const noexcept { return begin_; }
  T* end() noexcept { return end_; }
  const T* end() const noexcept { return end_; }

 private:
  [[gnu::noinline]] void reserve(std::size_t capacity) {
    std::vector<T> larger(capacity);
    std::copy(begin_, end_, larger.begin());
    const std::size_t count = size();
    many_ = std::move(larger);
    point_at(count);
  }

  void point_at(std::size_t count) noexcept {
    const std::span<T> storage = many_.empty() ? std::span<T>(few_) : many_;
    begin_ = storage.data();
    end_ = begin_ + count;
    limit_ = begin_ + storage.size();
  }

  std::array<T, Inline> few_;
  std::vector<T> many_;
  T* begin_ = few_.data();
  T* end_ = begin_;
  T* limit_ = begin_ + Inline;
};

}  // namespace kgen
