#include "cache/entry.hpp"

#include "cache/bytes.hpp"
#include "runtime/engine/store/stored_image.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace kgen::fuzz {
namespace {

constexpr std::size_t kChecksumAt = 16;
constexpr std::size_t kBodyAt = 32;

void try_entry(std::string_view bytes) {
  const std::optional<cache::Entry> entry = cache::decode(bytes);
  if (!entry) return;
  require(cache::encode(*entry) == bytes);
  runtime::decode_payload(entry->payload);
}

}  // namespace

void try_input(std::string_view input) {
  try_entry(input);
  if (input.size() < kBodyAt) return;
  // No mutation gets past the checksum unless that is mended.
  std::string mended(input.substr(0, kChecksumAt));
  cache::put_digest(mended, Digest::of(input.substr(kBodyAt)));
  try_entry(mended.append(input.substr(kBodyAt)));
}

}  // namespace kgen::fuzz
