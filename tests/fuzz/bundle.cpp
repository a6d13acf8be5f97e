#include "cache/bundle.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "cache/bytes.hpp"
#include "runtime/engine/call_list.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace kgen::fuzz {
namespace {

constexpr std::size_t kCountAt = 16;
constexpr std::size_t kChecksumAt = 24;
constexpr std::size_t kHeaderBytes = 40;
constexpr std::size_t kIndexEntryBytes = 32;

void try_in_memory(std::string_view bytes) {
  try {
    cache::Bundle(bytes, nullptr).verify();
  } catch (const Error&) {
    // Refusing the input is fine.
  }
}

void try_bundle(std::string_view bytes) {
  try_in_memory(bytes);
  static const int file = memfd_create("bundle", 0);
  const auto size = static_cast<ssize_t>(bytes.size());
  require(ftruncate(file, size) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == size);
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  try {
    const cache::Bundle bundle(path);
    for (const cache::IndexEntry& item : bundle.index()) {
      const std::string stored = bundle.read(item);
      require(stored.size() == item.size);
      if (const auto entry = cache::decode(stored)) bundle.find(cache::Key(entry->descriptor));
    }
    runtime::CallReader calls(path);
    while (calls.manifest().next()) {
    }
  } catch (const Error&) {
    // Refusing the input is fine.
  }
}

}  // namespace

void try_input(std::string_view input) {
  try_bundle(input);
  if (input.size() < kHeaderBytes) return;
  // No mutation of the places gets past their checksum unless that is mended.
  const std::uint64_t count = cache::ByteReader(input.substr(kCountAt)).number();
  if (count > input.size() / kIndexEntryBytes) return;
  std::string mended(input.substr(0, kChecksumAt));
  cache::put_digest(mended, Digest::of(input.substr(input.size() - count * kIndexEntryBytes)));
  try_bundle(mended.append(input.substr(kHeaderBytes)));
}

}  // namespace kgen::fuzz
