#include "cache/disk/ledger.hpp"

#include "cache/bytes.hpp"

namespace kgen::cache {
namespace {

constexpr std::size_t kLedgerTotalsBytes = 3 * kNumberBytes;

}  // namespace

std::optional<Ledger> Ledger::read(const File& file) {
  const std::string bytes = file.read(0, kLedgerTotalsBytes + kDigestBytes);
  ByteReader reader(bytes);
  const Ledger ledger{{reader.number(), reader.number()}, reader.number()};
  if (reader.digest() != Digest::of(bytes.substr(0, kLedgerTotalsBytes))) return std::nullopt;
  return ledger;
}

void Ledger::write(const File& file) const {
  std::string bytes;
  put_number(bytes, usage.entries);
  put_number(bytes, usage.bytes);
  put_number(bytes, stores);
  put_digest(bytes, Digest::of(bytes));
  file.write(0, bytes);
}

}  // namespace kgen::cache
