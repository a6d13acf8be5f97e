#include "runtime/engine/store/tiers.hpp"

#include <array>
#include <filesystem>

#include "runtime/engine/call_list.hpp"

namespace kgen::runtime {

Tiers::Tiers(const Settings& settings, const Log& log, CounterSet& counters)
    : log_(log), counters_(counters) {
  for (const std::string& path : settings.bundles) {
    try {
      bundles_.push_back(std::make_shared<OpenBundle>(std::make_shared<cache::Bundle>(path)));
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

std::vector<std::shared_ptr<Tiers::OpenBundle>> Tiers::bundles() const {
  const std::lock_guard lock(mutex_);
  return bundles_;
}

void Tiers::add_bundle(const std::string& path) {
  add_bundle(std::make_shared<cache::Bundle>(std::filesystem::absolute(path).string()));
}

void Tiers::add_bundle(std::shared_ptr<const cache::Bundle> bundle) {
  const std::lock_guard lock(mutex_);
  std::erase_if(bundles_, [&](const auto& other) {
    return other->contents->name() == bundle->name() &&
           other->contents->memory() == bundle->memory();
  });
  bundles_.insert(bundles_.begin(), std::make_shared<OpenBundle>(std::move(bundle)));
  checked_for_stale_ = false;
}

cache::Lookup Tiers::find_in_bundles(Keys keys,
                                     const std::function<bool(const cache::Entry&)>& usable) {
  const auto searched = bundles();
  cache::Lookup result;
  for (const cache::Key& key : keys) {
    for (const auto& bundle : searched) {
      cache::Lookup found = bundle->contents->find(key);
      if (found.entry && usable(*found.entry)) return found;
      if (found.entry) found = {.miss = cache::Miss::OtherProducer};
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
  for (const auto& bundle : bundles()) {
    std::unique_lock lock(mutex_);
    if (!bundle->advice) {
      lock.unlock();
      std::string advice = rebuild_advice(*bundle->contents, compiler);
      lock.lock();
      bundle->advice = std::move(advice);
    }
    if (!bundle->advice->empty()) text += (text.empty() ? "" : "\n") + *bundle->advice;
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
