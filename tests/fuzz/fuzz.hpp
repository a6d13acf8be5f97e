#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace kgen::fuzz {

/// Each fuzzer defines this. It may throw nothing.
void try_input(std::string_view input);

inline void require(bool property) {
  if (!property) std::abort();
}

}  // namespace kgen::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  kgen::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
