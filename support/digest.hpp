#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace kgen {

/// An XXH3-128 hash: the same in every process and on every machine.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Digest of(std::string_view bytes) noexcept;

  /// 32 lower-case digits, as `xxhsum -H2` prints them.
  std::string hex() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// XXH3-64, for hash tables. Chain calls through `seed`.
std::uint64_t hash_bytes(const void* data, std::size_t size, std::uint64_t seed = 0) noexcept;

}  // namespace kgen
