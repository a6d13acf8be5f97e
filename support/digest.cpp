#include "support/digest.hpp"

#include <fmt/core.h>

// Inlined, so that neither a symbol nor a library of xxHash reaches the host program.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace kgen {

Digest Digest::of(std::string_view bytes) noexcept {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::hex() const {
  return fmt::format("{:016x}{:016x}", high, low);
}

std::uint64_t hash_bytes(const void* data, std::size_t size, std::uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(data, size, seed);
}

}  // namespace kgen
