#include "runtime/engine/store/kernel_store.hpp"

#include <chrono>

#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "runtime/engine/store/stored_image.hpp"
#include "runtime/host/compiler.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {

KernelStore::KernelStore(EngineOptions options, std::unique_ptr<Compiler> device_compiler)
    : settings_(Settings::resolve(options)),
      log_(settings_.log_level, std::move(options.log)),
      tiers_(settings_, log_, counters_),
      memory_(settings_.lru_entries),
      device_compiler_(device_compiler ? std::move(device_compiler)
                                       : make_nvrtc_compiler(settings_.nvrtc)),
      host_compiler_(make_host_compiler()) {}

cache::Key KernelStore::key_of(const codegen::Program& program, Target target) {
  return make_key(program, target, compiler_for(target));
}

std::vector<cache::Key> KernelStore::runnable_keys(const codegen::Program& program, Target target) {
  std::vector<cache::Key> keys;
  for (int older = 0; older <= target.number() % 10; ++older) {
    const Target built_for = Target::sm(target.number() - older);
    if (target.runs_binary_of(built_for)) keys.push_back(key_of(program, built_for));
  }
  return keys;
}

template <class Find>
std::optional<KernelLookup> KernelStore::through_memory(const cache::Key& key, const Find& find) {
  Origin origin = Origin::Memory;
  const auto result = memory_.get(key.descriptor, [&]() -> std::shared_ptr<const Image> {
    const std::optional<KernelLookup> found = find();
    if (!found) return nullptr;
    origin = found->origin;
    return found->image;
  });
  if (result.value == nullptr) return std::nullopt;

  if (!result.made) {
    counters_.add(&Counters::memory_hits);
  } else if (thrash_.note_miss(key.descriptor)) {
    log_.warn(
        "the LRU is thrashing: kernels are evicted and then needed again. Raise KGEN_LRU_ENTRIES "
        "above {}",
        settings_.lru_entries);
  }
  if (!result.evicted.empty()) {
    counters_.add(&Counters::memory_evictions);
    thrash_.note_eviction(result.evicted);
  }
  log_.debug("{} {}: {}", key.digest.hex(), result.value->name, name_of(origin));
  return KernelLookup{result.value, origin};
}

std::optional<KernelLookup> KernelStore::find_or_compile(const KernelRequest& request,
                                                         Target target) {
  // The store's destructor waits for its own threads, so those must not share in owning it.
  if (!runner_ || is_background_thread()) return find_or_compile_here(request, target);
  // The work may outlive this call, and so the operands that the request refers to.
  KernelRequest copy{request.program, [line = request.line()] { return line; }};
  const auto lookup = std::make_shared<std::optional<KernelLookup>>();
  runner_([store = shared_from_this(), copy = std::move(copy), target, lookup] {
    *lookup = store->find_or_compile_here(copy, target);
  });
  return *lookup;
}

std::optional<KernelLookup> KernelStore::find_or_compile_here(const KernelRequest& request,
                                                              Target target) {
  const std::vector<cache::Key> keys = runnable_keys(request.program, target);
  const std::string producer = compiler_for(target).identity();
  const bool denied = settings_.compile == CompilePolicy::Deny;
  // This is one attempt, so that all the threads that wait for it get the same code or none.
  std::optional<KernelLookup> lookup = through_memory(keys.front(), [&] {
    try {
      return fetch(keys, target, producer, denied ? nullptr : &request);
    } catch (const Unavailable&) {
      // A compiler that does not work is as good as none, and then any version's code will do.
      if (producer == cache::kAnyProducer) throw;
      std::optional<KernelLookup> other = fetch(keys, target, cache::kAnyProducer, nullptr);
      if (!other) throw;
      return other;
    }
  });
  if (lookup && lookup->origin == Origin::Compiled && settings_.compile == CompilePolicy::Warn) {
    log_.warn("compiled a kernel for {}: {}", target.name(), request.line());
  }
  return lookup;
}

std::optional<KernelLookup> KernelStore::find(const codegen::Program& program, Target target,
                                              std::string_view producer) {
  const std::vector<cache::Key> keys = runnable_keys(program, target);
  return through_memory(keys.front(), [&] { return fetch(keys, target, producer, nullptr); });
}

cache::Lookup KernelStore::find_in_bundles(Keys keys, Target target) {
  // A bundle has device code only, so that one from elsewhere can never run on the CPU.
  if (target.is_host()) return {};
  return tiers_.find_in_bundles(
      keys, [&](const cache::Entry& entry) { return !refusals_.contains(entry, target); });
}

std::optional<KernelLookup> KernelStore::find_in_bundles(const codegen::Program& program,
                                                         Target built_for, Target target) {
  const cache::Key key = key_of(program, built_for);
  return decode(find_in_bundles({&key, 1}, target).entry, Origin::Bundle);
}

bool KernelStore::is_bundled(const codegen::Program& program, Target target) {
  return find_in_bundles(runnable_keys(program, target), target).entry.has_value();
}

KernelLookup KernelStore::build(const KernelRequest& request, Target target) {
  const cache::Key key = key_of(request.program, target);
  return *fetch({&key, 1}, target, compiler_for(target).identity(), &request, true);
}

KernelLookup KernelStore::inspect(const KernelRequest& request, Target target) {
  if (settings_.compile == CompilePolicy::Allow) return build(request, target);
  const cache::Key key = key_of(request.program, target);
  if (auto found = fetch({&key, 1}, target, compiler_for(target).identity(), nullptr))
    return *found;
  return {compile(request.program, key, target), Origin::Compiled};
}

void KernelStore::note_refusal(const codegen::Program& program, Target target,
                               const KernelLookup& lookup, const std::string& message) {
  const bool first = refusals_.add(*lookup.image, target, message);
  if (lookup.origin == Origin::Compiled) {
    refusals_.add_compile(key_of(program, target), compiler_for(target).identity(), message);
  } else if (first) {
    log_.warn("cached code is passed over, because {}", message);
  }
  memory_.erase(lookup.image);
}

bool KernelStore::is_cached(const codegen::Program& program, Target target) {
  const std::vector<cache::Key> keys = runnable_keys(program, target);
  return memory_.contains(keys.front().descriptor) || find_in_bundles(keys, target).entry ||
         tiers_.find_on_disk(keys, compiler_for(target).identity()).entry;
}

std::optional<KernelLookup> KernelStore::fetch(Keys keys, Target target, std::string_view producer,
                                               const KernelRequest* to_compile, bool share) {
  const auto unless_refused = [&](std::optional<cache::Entry> entry) {
    if (entry && refusals_.contains(*entry, target)) entry.reset();
    return entry;
  };
  cache::Lookup missed = find_in_bundles(keys, target);
  if (auto lookup = decode(missed.entry, Origin::Bundle)) return lookup;

  cache::Lookup on_disk = tiers_.find_on_disk(keys, producer);
  std::unique_ptr<cache::Lease> lease;
  if (!on_disk.entry && to_compile != nullptr && producer != cache::kAnyProducer) {
    lease = tiers_.lease(keys.front());
    if (lease) on_disk = tiers_.find_on_disk(keys, producer);  // The last holder may have made it.
  }
  on_disk.entry = unless_refused(std::move(on_disk.entry));
  if (auto lookup = decode(on_disk.entry, Origin::Disk)) {
    if (missed.miss != cache::Miss::Absent) tiers_.count(missed.miss);
    if (share) tiers_.store_on_remote(*on_disk.entry);
    return lookup;
  }
  tiers_.count(std::max(missed.miss, on_disk.miss));

  const std::optional<cache::Entry> remote = unless_refused(tiers_.find_on_remote(keys, producer));
  if (auto lookup = decode(remote, Origin::Remote)) return lookup;
  if (to_compile == nullptr) return std::nullopt;

  const std::string compiler = compiler_for(target).identity();
  if (const std::string refusal = refusals_.of_compile(keys.front(), compiler);
      !refusal.empty() && !share)
    throw Unavailable(refusal);
  const std::shared_ptr<const Image> image = compile(to_compile->program, keys.front(), target);
  const cache::Entry entry{keys.front().descriptor, compiler,
                           encode_payload(*image, to_compile->line())};
  tiers_.store_on_disk(entry);
  tiers_.store_on_remote(entry);
  return KernelLookup{image, Origin::Compiled};
}

std::optional<KernelLookup> KernelStore::decode(const std::optional<cache::Entry>& entry,
                                                Origin origin) {
  std::optional<StoredImage> stored = entry ? decode_payload(entry->payload) : std::nullopt;
  if (!stored) return std::nullopt;
  counters_.add(origin == Origin::Bundle ? &Counters::bundle_hits
                : origin == Origin::Disk ? &Counters::disk_hits
                                         : &Counters::remote_hits);
  return KernelLookup{std::make_shared<const Image>(std::move(stored->image)), origin};
}

std::shared_ptr<const Image> KernelStore::compile(const codegen::Program& program,
                                                  const cache::Key& key, Target target) {
  Compiler& compiler = compiler_for(target);
  const auto start = std::chrono::steady_clock::now();
  std::shared_ptr<const Image> image;
  try {
    image = std::make_shared<const Image>(compiler.compile(program, target));
  } catch (const Unavailable&) {
    throw;  // No compile took place.
  } catch (...) {
    counters_.add(&Counters::compile_failures);
    throw;
  }
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  counters_.add(&Counters::compiled);
  counters_.add(&Counters::compile_nanoseconds, static_cast<std::uint64_t>(time.count()));
  log_.info("compiled {} for {} in {} ms", key.digest.hex(), target.name(),
            time / std::chrono::milliseconds(1));
  return image;
}

}  // namespace kgen::runtime
