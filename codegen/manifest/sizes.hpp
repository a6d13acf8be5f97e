// Named sizes, with which one manifest line stands for many calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kgen::codegen {

inline constexpr std::size_t kMaxSizeNames = 32;
inline constexpr std::uint64_t kMaxCombinations = 10'000'000;
/// With `exact`, each combination is a kernel, whose source is held in memory.
inline constexpr std::uint64_t kMaxExactCombinations = 10'000;

struct SizeRange {
  std::string name;
  std::int64_t least;
  std::int64_t greatest;
};

/// The name that the text starts with, if any.
std::string_view leading_size_name(std::string_view text) noexcept;

/// Throws InvalidArgument for a bad name, an empty range, or more than `limit` combinations.
void check_ranges(std::span<const SizeRange> ranges, std::uint64_t limit);

/// An extent, stride or offset, such as `T*128`.
struct Product {
  std::int64_t factor = 1;
  std::vector<std::size_t> sizes{};  ///< Positions among the line's ranges.

  /// `values` has one for each range. Throws InvalidArgument on overflow.
  std::int64_t at(std::span<const std::int64_t> values) const;
};

/// A view's layout in terms of sizes.
struct LayoutFormula {
  std::vector<Product> shape;
  std::optional<std::vector<Product>> strides;  ///< None if they are dense.
  Product offset{0};

  /// A bit for each range that it names.
  std::uint32_t sizes_used() const noexcept;

  /// Such as "[T,32]:[1,T]+8*T".
  std::string text(std::span<const SizeRange> ranges) const;
};

}  // namespace kgen::codegen
