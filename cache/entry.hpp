// What every tier stores.
//
//     entry = "kgen.ent" version checksum descriptor producer payload
//
// The version is a number, and the checksum is the digest of the three texts that follow it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/digest.hpp"

namespace kgen::cache {

inline constexpr std::uint64_t kEntryVersion = 1;

/// Anything larger is not read.
inline constexpr std::size_t kMaxEntryBytes = std::size_t{256} << 20;

/// Given as the producer, accepts an entry from any.
inline constexpr std::string_view kAnyProducer;

/// The digest finds an entry, and the descriptor proves that it is the right one.
struct Key {
  explicit Key(std::string text) : descriptor(std::move(text)), digest(Digest::of(descriptor)) {}

  std::string descriptor;
  Digest digest;
};

struct Entry {
  std::string descriptor;
  std::string producer;  ///< The build of the compiler that made the payload.
  std::string payload;

  friend bool operator==(const Entry&, const Entry&) = default;
};

std::string encode(const Entry& entry);

/// None unless the bytes are a whole, intact entry of this version.
std::optional<Entry> decode(std::string_view bytes);

/// Why a tier did not have an entry, from the least serious cause to the most.
enum class Miss : std::uint8_t { Absent, OtherProducer, Unreadable, Damaged };

/// What a tier found.
struct Lookup {
  /// The entry in `bytes`, if they are intact and it is the one that was asked for.
  static Lookup in(std::string_view bytes, const Key& key, std::string_view producer);

  /// Takes the other's entry, or else its cause of a miss if that is more serious.
  void merge(Lookup other);

  std::optional<Entry> entry{};
  Miss miss = Miss::Absent;
  std::string problem{};  ///< A message, if the cause deserves a warning.
};

}  // namespace kgen::cache
