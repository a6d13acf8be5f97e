#include "cache/remote/remote.hpp"

#include "cache/remote/redis.hpp"
#include "support/fail.hpp"

namespace kgen::cache {
namespace {

std::string remote_name(const Key& key) {
  return "kgen:" + key.digest.hex();
}

}  // namespace

Lookup RemoteCache::find(const Key& key, std::string_view producer) {
  if (Clock::now() < no_finds_until_.load()) return {.miss = Miss::Unreadable};
  const std::string name = remote_name(key);
  try {
    const std::vector<std::string> values =
        producer == kAnyProducer ? redis_command(address_, {"HVALS", name}, kTimeout)
                                 : redis_command(address_, {"HGET", name, producer}, kTimeout);
    Lookup result;
    for (const std::string_view value : values) {
      const std::string_view signature = value.substr(0, kSignatureBytes);
      const std::string_view bytes = value.substr(signature.size());
      if (is_signed(secret_, name + std::string(bytes), signature)) {
        result.merge(Lookup::in(bytes, key, producer));
        if (result.entry) break;
      } else {
        result.merge({.miss = Miss::Damaged,
                      .problem = fmt::format("the remote cache at {} has an entry that was not "
                                             "signed with this KGEN_REMOTE_SECRET; it is ignored",
                                             address_.label())});
      }
    }
    return result;
  } catch (const Unavailable& error) {
    no_finds_until_ = Clock::now() + backoff_;
    return {.miss = Miss::Unreadable, .problem = pause_stores(error)};
  }
}

void RemoteCache::store(const Key& key, const Entry& entry) {
  if (Clock::now() < no_stores_until_.load()) return;
  const std::string name = remote_name(key);
  const std::string bytes = encode(entry);
  try {
    redis_command(address_, {"HSET", name, entry.producer, sign(secret_, name + bytes) + bytes},
                  kTimeout);
  } catch (const Refused& error) {
    throw Unavailable(pause_stores(error));
  } catch (const Unavailable& error) {
    no_finds_until_ = Clock::now() + backoff_;
    throw Unavailable(pause_stores(error));
  }
}

std::string RemoteCache::pause_stores(const std::exception& error) {
  no_stores_until_ = Clock::now() + backoff_;
  return fmt::format("the remote cache at {} (KGEN_REMOTE) is left alone for a while: {}",
                     address_.label(), error.what());
}

}  // namespace kgen::cache
