#include "runtime/engine/tiers.hpp"

#include <array>

#include "runtime/engine/call_list.hpp"

namespace kgen::runtime {

Tiers::Tiers(const Settings& settings, const Log& log, CounterSet& counters)
    : log_(log), counters_(counters) {
  for (const std::string& path : settings.bundles) {
    try {
      bundles_.emplace_back(path);
    } catch (const FileError& error) {
      log_.warn("a bundle in KGEN_BUNDLES is ignored: {}", error.what());
    }
  }

  if (!settings.cache_dir.empty()) {
    disk_.emplace(settings.cache_dir,
                  cache::Usage{settings.cache_max_entries, settings.cache_max_size});
  } else if (!settings.cache_dir_problem.empty()) {
    warn_about_disk(settings.cache_dir_problem);
  }

  if (settings.remote.empty()) return;
  cache::RedisAddress address = cache::RedisAddress::parse(settings.remote);
  if (settings.remote_secret.empty()) {
    log_.warn("the remote cache at {} is not used: set KGEN_REMOTE_SECRET, which signs its entries",
              address.label());
  } else {
    remote_.emplace(std::move(address), settings.remote_secret);
  }
}

cache::Lookup Tiers::find_in_bundles(Keys keys) {
  cache::Lookup result;
  for (const cache::Key& key : keys) {
    for (const cache::Bundle& bundle : bundles_) {
      cache::Lookup found = bundle.find(key);
      if (found.entry) return found;
      if (!found.problem.empty() && !warned_about_bundle_.exchange(true)) {
        log_.warn("{}; copy or build it again", found.problem);
      }
      result.merge(std::move(found));
    }
  }
  return result;
}

std::string Tiers::stale_bundles(const Compiler& compiler) {
  std::string text;
  for (const cache::Bundle& bundle : bundles_) {
    std::unique_lock lock(advice_mutex_);
    if (!advice_.contains(&bundle)) {
      lock.unlock();
      std::string advice = rebuild_advice(bundle, compiler);
      lock.lock();
      advice_.emplace(&bundle, std::move(advice));
    }
    if (!advice_[&bundle].empty()) text += (text.empty() ? "" : "\n") + advice_[&bundle];
  }
  return text;
}

void Tiers::warn_about_stale_bundles(const Compiler& compiler) {
  if (checked_for_stale_.exchange(true)) return;
  if (const std::string stale = stale_bundles(compiler); !stale.empty()) log_.warn("{}", stale);
}

cache::Lookup Tiers::find_on_disk(Keys keys, std::string_view producer) {
  cache::Lookup result;
  for (const cache::Key& key : keys) {
    if (disk_ && !result.entry) result.merge(disk_->find(key, producer));
  }
  if (!result.problem.empty()) warn_about_disk(result.problem);
  return result;
}

std::optional<cache::Entry> Tiers::find_on_remote(Keys keys, std::string_view producer) {
  if (!remote_) return std::nullopt;
  // Each key costs a round trip, and fleets warm for a GPU itself or for the first of its family.
  cache::Lookup result = remote_->find(keys.front(), producer);
  if (!result.entry && keys.size() > 1) result.merge(remote_->find(keys.back(), producer));

  if (result.entry) {
    store_on_disk(*result.entry);
  } else if (result.miss == cache::Miss::Unreadable) {
    counters_.add(&Counters::remote_failures);
    if (!result.problem.empty()) log_.warn("{}", result.problem);
  } else if (result.miss == cache::Miss::Damaged) {
    counters_.add(&Counters::remote_rejected);
    if (!result.problem.empty() && !warned_about_signature_.exchange(true)) {
      log_.warn("{}", result.problem);
    }
  } else {
    counters_.add(&Counters::remote_absent);
  }
  return std::move(result.entry);
}

void Tiers::count(cache::Miss miss) {
  constexpr std::array kByMiss{&Counters::missed_absent, &Counters::missed_other_compiler,
                               &Counters::missed_unreadable, &Counters::missed_damaged};
  counters_.add(kByMiss[static_cast<std::size_t>(miss)]);
}

std::unique_ptr<cache::Lease> Tiers::lease(const cache::Key& key) const {
  return disk_ ? disk_->lease(key) : nullptr;
}

void Tiers::store_on_disk(const cache::Entry& entry) {
  if (!disk_) return;
  try {
    const cache::Usage evicted = disk_->store(cache::Key(entry.descriptor), entry);
    counters_.add(&Counters::disk_evictions, evicted.entries);
  } catch (const FileError& error) {
    counters_.add(&Counters::store_failures);
    warn_about_disk(error.what());
  }
}

void Tiers::store_on_remote(const cache::Entry& entry) {
  if (!remote_) return;
  try {
    remote_->store(cache::Key(entry.descriptor), entry);
  } catch (const Unavailable& error) {
    counters_.add(&Counters::remote_failures);
    log_.warn("{}", error.what());
  }
}

void Tiers::warn_about_disk(std::string_view problem) {
  if (warned_about_disk_.exchange(true)) return;
  log_.warn(
      "new kernels are kept in memory only, because {}. Set KGEN_CACHE_DIR to a directory that "
      "can be written, or to \"off\"",
      problem);
}

}  // namespace kgen::runtime
