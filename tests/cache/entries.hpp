#pragma once

#include <cstddef>
#include <string>

#include "cache/entry.hpp"

namespace kgen::cache {

inline Key numbered_key(int number) {
  return Key("key " + std::to_string(number));
}

/// Its payload can be told from that of any other number or producer.
inline Entry numbered_entry(int number, std::size_t bytes = 100,
                            const std::string& producer = "a") {
  Entry entry{numbered_key(number).descriptor, producer, producer + std::to_string(number)};
  entry.payload.resize(bytes, static_cast<char>(number));
  return entry;
}

}  // namespace kgen::cache
