#include "cache/entry.hpp"

#include "cache/bytes.hpp"

namespace kgen::cache {
namespace {

constexpr std::string_view kEntryMagic = "kgen.ent";

}  // namespace

std::string encode(const Entry& entry) {
  std::string body;
  put_text(body, entry.descriptor);
  put_text(body, entry.producer);
  put_text(body, entry.payload);

  std::string bytes(kEntryMagic);
  put_number(bytes, kEntryVersion);
  put_digest(bytes, Digest::of(body));
  return bytes + body;
}

std::optional<Entry> decode(std::string_view bytes) {
  ByteReader reader(bytes);
  if (reader.bytes(kEntryMagic.size()) != kEntryMagic) return std::nullopt;
  if (reader.number() != kEntryVersion) return std::nullopt;
  const Digest checksum = reader.digest();
  if (checksum != Digest::of(reader.rest())) return std::nullopt;

  Entry entry{std::string(reader.text()), std::string(reader.text()), std::string(reader.text())};
  if (!reader.finished()) return std::nullopt;
  return entry;
}

Lookup Lookup::in(std::string_view bytes, const Key& key, std::string_view producer) {
  std::optional<Entry> found = decode(bytes);
  if (!found || found->descriptor != key.descriptor) return {.miss = Miss::Damaged};
  if (producer != kAnyProducer && found->producer != producer) return {.miss = Miss::OtherProducer};
  return {.entry = std::move(found)};
}

void Lookup::merge(Lookup other) {
  if (other.entry || other.miss > miss) *this = std::move(other);
}

}  // namespace kgen::cache
