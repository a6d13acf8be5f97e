#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <variant>

#include "kgen/device.hpp"
#include "kgen/dtype.hpp"
#include "kgen/export.h"
#include "kgen/list.hpp"

namespace kgen {

inline constexpr std::size_t kMaxRank = 32;
inline constexpr std::size_t kMaxOperands = 64;

/// Extents or strides, slowest axis first.
using Dims = List<std::int64_t>;

/// A strided array in memory that someone else owns. That memory must outlive the work queued on
/// it; the view itself is never retained. Making or copying one does not allocate.
class KGEN_API View {
 public:
  /// The address of the first element. A pointer to const makes the view read-only.
  struct Pointer {
    Pointer(void* to) noexcept : address(to), read_only(false) {}
    Pointer(const void* to) noexcept : address(to), read_only(true) {}
    Pointer(std::nullptr_t) noexcept : address(nullptr), read_only(false) {}

    const void* address;
    bool read_only;
  };

  /// A dense, row-major array. Throws InvalidArgument if the shape is negative or past a limit.
  View(Pointer data, Dtype dtype, Dims shape, Location location);

  /// Strides count elements and may be zero or negative. Throws as above.
  View(Pointer data, Dtype dtype, Dims shape, Dims strides, Location location);

  View(const View& other) noexcept : header_(other.header_) { copy_dims(other); }
  View& operator=(const View& other) noexcept {
    if (this != &other) {
      header_ = other.header_;
      copy_dims(other);
    }
    return *this;
  }
  ~View() = default;

  const void* data() const noexcept { return header_.data.address; }
  bool read_only() const noexcept { return header_.data.read_only; }
  Dtype dtype() const noexcept { return header_.dtype; }
  Location location() const noexcept { return header_.location; }
  std::size_t rank() const noexcept { return header_.rank; }
  std::span<const std::int64_t> shape() const noexcept { return {dims_.data(), rank()}; }
  std::span<const std::int64_t> strides() const noexcept { return {dims_.data() + rank(), rank()}; }

  /// The number of elements.
  std::int64_t size() const noexcept { return header_.size; }

  /// The same layout at another address.
  View at(Pointer data) const noexcept {
    View moved = *this;
    moved.header_.data = data;
    return moved;
  }

 private:
  struct Header {
    Pointer data;
    Location location;
    Dtype dtype;
    std::uint8_t rank;
    std::int64_t size;
  };

  void copy_dims(const View& other) noexcept {
    // A copy of fixed length is a few moves, and covers the usual ranks.
    constexpr std::size_t kUsual = 8;
    std::memcpy(dims_.data(), other.dims_.data(), kUsual * sizeof dims_[0]);
    if (2 * rank() > kUsual) std::copy_n(other.dims_.begin(), 2 * rank(), dims_.begin());
  }

  Header header_;
  std::array<std::int64_t, 2 * kMaxRank> dims_;  // The shape, then the strides; the rest is unset.
};

namespace detail {

template <class T>
concept Number =
    (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

}  // namespace detail

/// The dtype of a C++ number.
template <detail::Number T>
constexpr Dtype dtype_of() noexcept {
  if constexpr (std::same_as<T, bool>) {
    return Dtype::Bool;
  } else if constexpr (std::signed_integral<T>) {
    return std::array{Dtype::I8, Dtype::I16, Dtype::I32, Dtype::I32, Dtype::I64}[sizeof(T) / 2];
  } else if constexpr (std::integral<T>) {
    return std::array{Dtype::U8, Dtype::U16, Dtype::U32, Dtype::U32, Dtype::U64}[sizeof(T) / 2];
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? Dtype::F32 : Dtype::F64;
  } else {
    return sizeof(T) == 8 ? Dtype::C64 : Dtype::C128;
  }
}

/// One typed value, passed to a kernel as an argument. A new value never causes a compile.
class Scalar {
 public:
  using Bits = std::array<std::byte, 16>;

  template <detail::Number T>
  Scalar(T value) noexcept : dtype_(dtype_of<T>()) {
    std::memcpy(bits_.data(), &value, sizeof value);
  }

  /// Copies one element of any dtype from `element`.
  Scalar(Dtype dtype, const void* element) : dtype_(dtype) {
    std::memcpy(bits_.data(), element, size_of(dtype));
  }

  Dtype dtype() const noexcept { return dtype_; }

  /// The element as it would lie in memory, followed by zeros.
  const Bits& bits() const noexcept { return bits_; }

  /// The value converted as a kernel would, as in `Scalar(0.1).cast(Dtype::BF16)`.
  KGEN_API Scalar cast(Dtype dtype) const;

  /// The dtype and the shortest digits that give these bits, such as "bf16(0.1)".
  KGEN_API std::string text() const;

 private:
  Bits bits_{};
  Dtype dtype_;
};

/// What a kernel reads: a view or a scalar.
class Input {
 public:
  Input(const View& view) noexcept : value_(view) {}
  Input(const Scalar& scalar) noexcept : value_(scalar) {}
  template <detail::Number T>
  Input(T value) noexcept : value_(Scalar(value)) {}

  /// Null unless the input is of that kind.
  const View* view() const noexcept { return std::get_if<View>(&value_); }
  const Scalar* scalar() const noexcept { return std::get_if<Scalar>(&value_); }

  Dtype dtype() const noexcept { return view() != nullptr ? view()->dtype() : scalar()->dtype(); }

 private:
  std::variant<Scalar, View> value_;
};

}  // namespace kgen
