#include "runtime/engine/fallback.hpp"

#include "support/fail.hpp"

namespace kgen::runtime {

KernelLookup Fallback::best_kernel(const KernelRequest& request, Target target) {
  Tiers& tiers = store_.tiers();
  if (target.is_host() || !tiers.has_bundles()) return own_or_substitute(request, target);
  try {
    KernelLookup lookup = own_or_substitute(request, target);
    if (lookup.general || (lookup.origin != Origin::Memory && lookup.origin != Origin::Bundle)) {
      tiers.warn_about_stale_bundles(store_.compiler_for(target));
    }
    return lookup;
  } catch (const Unavailable&) {
    const std::string stale = tiers.stale_bundles(store_.compiler_for(target));
    if (stale.empty()) throw;
    fail<Unavailable>("no kernel for {} is at hand or can be compiled, and {}", request.line(),
                      stale);
  }
}

KernelLookup Fallback::own_or_substitute(const KernelRequest& request, Target target) {
  try {
    if (const auto own = store_.find_or_compile(request, target)) return *own;
  } catch (const Unavailable& error) {
    if (policy_ == FallbackPolicy::Deny) {
      refuse(request, target, fmt::format("nothing can be compiled ({})", error.what()));
    }
    const auto other = substitute(request, target, cache::kAnyProducer);
    if (!other) throw;
    if (other->general && !warned_about_general_.exchange(true)) {
      store_.log().warn("slower, general kernels run the calls that no bundle has, since {}",
                        error.what());
    }
    return *other;
  }
  if (policy_ == FallbackPolicy::Allow) {
    const auto other = substitute(request, target, store_.compiler_for(target).identity());
    if (other) return *other;
  }
  refuse(request, target, "compiling is denied (KGEN_COMPILE=deny)");
}

void Fallback::refuse(const KernelRequest& request, Target target, std::string_view cause) {
  store_.counters().add(&Counters::denied);
  const std::string refusal = store_.refusals().latest();
  fail<Unavailable>(
      "{}, {}and no cache or bundle has a kernel for this call on {}{}. Add this line to the "
      "manifest that `kgen warm` is given: {}",
      cause, policy_ == FallbackPolicy::Deny ? "fallbacks are denied (KGEN_FALLBACK=deny), " : "",
      target.name(), refusal.empty() ? "" : " that loads (" + refusal + ")", request.line());
}

std::optional<KernelLookup> Fallback::substitute(const KernelRequest& request, Target target,
                                                 std::string_view producer) {
  if (!request.general) return older_ptx(request.program, target);
  const codegen::Program general = request.general();
  std::optional<KernelLookup> lookup = store_.find(general, target, producer);
  if (!lookup) {
    if (auto own = older_ptx(request.program, target)) return own;
    lookup = older_ptx(general, target);
  }
  if (lookup) lookup->general = true;
  return lookup;
}

std::optional<KernelLookup> Fallback::bundled(const codegen::Program& program, Target target) {
  if (policy_ == FallbackPolicy::Deny) return std::nullopt;
  if (store_.is_bundled(program, target)) return store_.find(program, target, cache::kAnyProducer);
  return older_ptx(program, target);
}

void Fallback::warn_once(const KernelRequest& request) {
  std::unique_lock lock(mutex_);
  if (!warned_about_.insert(Digest::of(request.program.descriptor)).second) return;
  lock.unlock();
  store_.log().warn(
      "a general kernel, several times slower, runs this call. Add this line to the manifest that "
      "`kgen warm` is given: {}",
      request.line());
}

std::optional<KernelLookup> Fallback::older_ptx(const codegen::Program& program, Target target) {
  constexpr int kOldestArchitecture = 50;
  if (!store_.tiers().has_bundles()) return std::nullopt;
  for (int number = target.number() - 1; number >= kOldestArchitecture; --number) {
    const std::optional<KernelLookup> found =
        store_.find_in_bundles(program, Target::sm(number), target);
    if (!found) continue;
    if (!warned_about_ptx_.exchange(true)) {
      store_.log().warn(
          "the bundles lack {0}, so the driver compiles their PTX for sm_{1}; add {0} to --arch",
          target.name(), number);
    }
    auto image = std::make_shared<Image>(*found->image);
    image->binary.clear();
    return KernelLookup{std::move(image), Origin::Bundle};
  }
  return std::nullopt;
}

}  // namespace kgen::runtime
