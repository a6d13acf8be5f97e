#include "cache/disk/disk.hpp"

#include <fcntl.h>

#include <algorithm>

#include "support/fail.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::cache {
namespace {

constexpr std::uint64_t kLedgerLease = 0;  // The leases of keys have odd numbers.
constexpr std::chrono::minutes kStuckLedgerBackoff{1};
/// A scan also finds abandoned temporary files and files that were copied in. It is due after this
/// many stores, or half as many as there are entries if that is more.
constexpr std::uint64_t kStoresBetweenScans = 1000;

/// The nth slot to try. Each producer starts at its own, so that a hit usually opens one file.
unsigned nth_slot(std::string_view producer, unsigned n) {
  return static_cast<unsigned>((Digest::of(producer).low + n) % kSlots);
}

/// Evicting a tenth more than is needed spreads the cost of a scan over many stores.
std::uint64_t eviction_goal(std::uint64_t limit, std::uint64_t needed) {
  return limit - std::max(limit / 10, needed);
}

}  // namespace

Lookup DiskCache::find(const Key& key, std::string_view producer) const {
  Lookup result;
  try {
    if (!directory_.exists()) return result;
  } catch (const FileError& error) {
    return {.miss = Miss::Unreadable, .problem = error.what()};
  }
  for (unsigned n = 0; n < kSlots && !result.entry; ++n) {
    result.merge(read_slot(key, nth_slot(producer, n), producer));
  }
  return result;
}

Lookup DiskCache::read_slot(const Key& key, unsigned slot, std::string_view producer) const {
  try {
    const auto file = File::open_if_present(directory_.entry_path(key.digest, slot), O_RDONLY);
    if (!file) return {};
    Lookup result = Lookup::in(read_entry_file(*file), key, producer);
    if (result.entry) file->touch();
    return result;
  } catch (const FileError&) {
    return {.miss = Miss::Unreadable};
  }
}

std::unique_ptr<Lease> DiskCache::lease(const Key& key) const {
  try {
    directory_.create();
    return std::make_unique<Lease>(directory_.open_lock_file(), key.digest.low | 1);
  } catch (const FileError&) {
    return nullptr;
  }
}

std::unique_ptr<Lease> DiskCache::lease_ledger() {
  if (std::chrono::steady_clock::now() < ledger_stuck_until_.load()) return nullptr;
  try {
    auto lock = std::make_unique<Lease>(directory_.open_lock_file(), kLedgerLease);
    if (lock->timed_out())
      ledger_stuck_until_ = std::chrono::steady_clock::now() + kStuckLedgerBackoff;
    return lock;
  } catch (const FileError&) {
    return nullptr;
  }
}

unsigned DiskCache::choose_slot(const Key& key, std::string_view producer) const {
  std::optional<unsigned> vacant;
  for (unsigned n = 0; n < kSlots; ++n) {
    const unsigned slot = nth_slot(producer, n);
    const Lookup found = read_slot(key, slot, producer);
    if (found.entry || found.miss == Miss::Damaged) return slot;
    if (found.miss == Miss::Absent && !vacant) vacant = slot;
  }
  return vacant.value_or(nth_slot(producer, 0));
}

Usage DiskCache::make_room(std::uint64_t bytes) {
  // In a shared directory the lock file may be another account's. Then every store must scan.
  std::optional<File> file;
  std::optional<Ledger> ledger;
  try {
    file = directory_.open_lock_file();
    ledger = Ledger::read(*file);
  } catch (const FileError&) {
    file.reset();
  }

  Usage evicted;
  const Usage most{limit_.entries - 1, limit_.bytes - bytes};
  if (!ledger || ledger->stores > std::max(kStoresBetweenScans, ledger->usage.entries / 2) ||
      !ledger->usage.within(most)) {
    const Usage goal{eviction_goal(limit_.entries, 1), eviction_goal(limit_.bytes, bytes)};
    ledger = Ledger{directory_.shrink(most, goal, evicted)};
  }
  if (!ledger->usage.within(most)) {
    fail<FileError>("{} is full, and its entries cannot be removed", directory_.path());
  }
  const Ledger next{{ledger->usage.entries + 1, ledger->usage.bytes + bytes}, ledger->stores + 1};
  if (file) next.write(*file);
  return evicted;
}

Usage DiskCache::store(const Key& key, const Entry& entry) {
  const std::string bytes = encode(entry);
  if (!Usage{1, bytes.size()}.within(limit_) || bytes.size() > kMaxEntryBytes) {
    fail<FileError>("an entry of {} bytes is beyond the limits of {}", bytes.size(),
                    directory_.path());
  }
  directory_.create();
  const std::unique_ptr<Lease> lock = lease_ledger();
  // An interrupt waits until the temporary file is renamed or removed.
  const SignalShield shield;
  const Usage evicted = make_room(bytes.size());

  // There is no fsync: what a power cut leaves fails its checksum.
  AtomicFile temporary(directory_.entry_path(key.digest, choose_slot(key, entry.producer)));
  temporary.file().write(0, bytes);
  temporary.file().touch();
  temporary.publish();
  return evicted;
}

Usage DiskCache::prune() {
  Usage evicted;
  if (!directory_.exists()) return evicted;
  const std::unique_ptr<Lease> lock = lease_ledger();
  Ledger{directory_.shrink(limit_, limit_, evicted)}.write(directory_.open_lock_file());
  return evicted;
}

}  // namespace kgen::cache
