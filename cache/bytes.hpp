// The pieces that the file formats are made of.
//
//     number = 8 bytes, least significant first
//     digest = number number                      XXH3-128: the high half, then the low
//     text   = number bytes                       the length, then that many bytes
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/digest.hpp"

namespace kgen::cache {

inline constexpr std::size_t kNumberBytes = 8;
inline constexpr std::size_t kDigestBytes = 16;

inline void put_number(std::string& bytes, std::uint64_t number) {
  for (std::size_t i = 0; i < kNumberBytes; ++i) bytes += static_cast<char>(number >> (8 * i));
}

inline void put_digest(std::string& bytes, Digest digest) {
  put_number(bytes, digest.high);
  put_number(bytes, digest.low);
}

inline void put_text(std::string& bytes, std::string_view text) {
  put_number(bytes, text.size());
  bytes += text;
}

/// Takes pieces off the front of untrusted bytes. Past the end it gives zeros and empty texts.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) noexcept : rest_(bytes) {}

  std::string_view bytes(std::uint64_t count) noexcept {
    overrun_ = overrun_ || count > rest_.size();
    if (overrun_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t number() noexcept {
    const std::string_view taken = bytes(kNumberBytes);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      value |= std::uint64_t{static_cast<unsigned char>(taken[i])} << (8 * i);
    }
    return value;
  }

  Digest digest() noexcept { return {number(), number()}; }
  std::string_view text() noexcept { return bytes(number()); }
  std::string_view rest() const noexcept { return rest_; }

  /// Whether exactly all the bytes were taken.
  bool finished() const noexcept { return !overrun_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool overrun_ = false;
};

}  // namespace kgen::cache
