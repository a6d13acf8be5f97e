#include "runtime/launch/launcher.hpp"

#include "codegen/emit/render.hpp"
#include "codegen/lower/lower.hpp"
#include "codegen/manifest/manifest.hpp"
#include "runtime/stream/reachability.hpp"
#include "runtime/stream/stream.hpp"
#include "support/digest.hpp"

namespace kgen::runtime {

using codegen::Operands;
using codegen::Operation;
using codegen::Plan;

/// Launches each step as `lower` gives it.
class Launcher::CallSteps final : public codegen::Steps {
 public:
  CallSteps(const CallScope& scope, const Operation& operation, const Signature& signature)
      : scope_(scope), operation_(operation), signature_(signature), temporaries_(scope) {}

  void* temporary(std::size_t bytes) override {
    refuse_staging_in_capture(scope_, operation_);
    return temporaries_.get(bytes);
  }

  void launch(const Operation& operation, Operands operands) override {
    Launcher& launcher = scope_.launcher();
    Plan plan = codegen::make_plan(operation, operands);
    const Ready ready = launcher.ready(scope_, operation, operands, plan);
    launcher.launch(scope_, *ready.kernel, ready.shape, plan.arguments);
    // With no temporary this is the call's only step, on the call's own pointers.
    if (temporaries_.empty()) launcher.remember(operation_, signature_, operands, plan, ready);
  }

 private:
  const CallScope& scope_;
  const Operation& operation_;
  const Signature& signature_;
  Temporaries temporaries_;
};

Launcher::Launcher(const Engine& engine, Backend& backend)
    : engine_(EngineCore::of(engine)),
      backend_(backend),
      tally_(engine_->counters()),
      kernels_(engine_->settings().lru_entries),
      modules_(engine_->settings().lru_entries) {}

void Launcher::run(const CallScope& scope, const Operation& operation, Operands operands) {
  const Signature signature(operation, operands);
  if (signature.complete() && !scope.state().checked &&
      repeat(scope, operation, operands, signature)) {
    return;
  }
  check_reachable(scope, operation, operands);
  CallSteps steps(scope, operation, signature);
  codegen::lower(operation, operands, steps);
}

bool Launcher::repeat(const CallScope& scope, const Operation& operation, Operands operands,
                      const Signature& signature) {
  std::unique_lock lock = lock_in(scope.epoch());
  const LaunchCache::Entry* const entry = launch_cache_.find(operation, signature);
  if (entry == nullptr) return false;
  CachedWords arguments = entry->recipe.arguments();
  codegen::set_operands(arguments.data(), operands);
  if (!entry->recipe.admits(arguments.data())) return false;
  const Ready ready{entry->kernel, entry->recipe.shape()};
  kernels_.touch(*ready.kernel);
  lock.unlock();

  tally_.count_hit();
  launch(scope, *ready.kernel, ready.shape, arguments);
  return true;
}

void Launcher::remember(const Operation& operation, const Signature& signature, Operands operands,
                        const Plan& plan, const Ready& ready) {
  if (!signature.complete() || !CachedLaunch::can_hold(operands, plan)) return;
  const std::lock_guard lock(mutex_);
  if (!ready.kernel->residence.resident) return;
  launch_cache_.claim(operation, signature, ready.kernel)
      .recipe.assign(operands, plan, ready.shape);
}

Launcher::Ready Launcher::ready(const CallScope& scope, const Operation& operation,
                                Operands operands, Plan& plan) {
  std::shared_ptr<Kernel> kernel = find(scope.epoch(), operation, plan);
  if (kernel != nullptr) [[likely]] {
    tally_.count_hit();
  } else {
    const KernelLookup lookup = engine_->kernel_for(operation, operands, plan, backend_.target());
    kernel = lookup.general ? stand_in(scope, operation, operands, plan, *lookup.image)
                            : load(scope, operation, plan, *lookup.image);
  }
  if (kernel->general) [[unlikely]] {
    plan = codegen::make_plan(operation, operands, codegen::Specialisation::General);
  }
  return complete(std::move(kernel), plan);
}

Launcher::Ready Launcher::ready_group(const CallScope& scope, const Operation& operation,
                                      Operands first, Plan& plan) {
  if (std::shared_ptr<Kernel> kernel = find(scope.epoch(), operation, plan)) {
    tally_.count_hit();
    return complete(std::move(kernel), plan);
  }
  const KernelRequest request{
      codegen::render(operation, plan),
      [&] {
        return codegen::format_manifest_line({codegen::CallSpec::of(operation, first), true});
      },
      [&] {
        const auto general = codegen::Specialisation::General;
        return codegen::render(operation, codegen::make_plan(operation, first, general));
      }};
  const KernelLookup lookup = engine_->kernel_for(request, backend_.target());
  if (lookup.general) return {};
  return complete(load(scope, operation, plan, *lookup.image), plan);
}

Launcher::Ready Launcher::complete(std::shared_ptr<Kernel> kernel, Plan& plan) const {
  if (kernel->report.flag != nullptr) {
    codegen::set_check_report(plan.arguments.data(), plan.geometry_start, kernel->report);
  }
  codegen::LaunchLimits limits;
  limits.multiprocessors = static_cast<unsigned>(backend_.properties().multiprocessors);
  limits.max_threads_per_block = kernel->function.max_threads;
  return {std::move(kernel), codegen::launch_config(plan, limits)};
}

void Launcher::launch(const CallScope& scope, const Kernel& kernel, codegen::LaunchConfig shape,
                      std::span<std::uint64_t> arguments) {
  if (kernel.general) tally_.count_fallback();
  void* parameter = arguments.data();
  backend_.launch(scope.queue(), kernel.code,
                  {kernel.function.handle, Grid{{shape.blocks}, {shape.threads}}, &parameter,
                   arguments.size_bytes(), kernel.dependent_launch});
}

std::shared_ptr<Kernel> Launcher::find(ContextEpoch epoch, const Operation& operation,
                                       const Plan& plan) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  const std::unique_lock lock = lock_in(epoch);
  return kernels_.find(hash,
                       [&](const Kernel& kernel) { return kernel.id.matches(operation, plan); });
}

std::shared_ptr<Kernel> Launcher::load(const CallScope& scope, const Operation& operation,
                                       const Plan& plan, const Image& image) {
  // Threads that shared the compile arrive here together, and one may have loaded it by now.
  if (auto loaded = find(scope.epoch(), operation, plan)) return loaded;

  auto kernel = std::make_shared<Kernel>(Kernel{{operation, plan}});
  kernel->code = backend_.load(scope.queue(), image);
  kernel->function = kernel->code->function(image.name);
  kernel->epoch = scope.epoch();
  kernel->dependent_launch = image.target >= Target::sm(90);
  if (operation.can_fail) kernel->report = checks_.enrol(operation, backend_, scope.epoch());
  return admit(operation, plan, std::move(kernel));
}

/// One general kernel stands in for many, and is loaded once for them all.
std::shared_ptr<Kernel> Launcher::stand_in(const CallScope& scope, const Operation& operation,
                                           Operands operands, const Plan& plan,
                                           const Image& image) {
  const std::shared_ptr<Kernel> general =
      load(scope, operation,
           codegen::make_plan(operation, operands, codegen::Specialisation::General), image);
  return admit(operation, plan,
               std::make_shared<Kernel>(Kernel{{operation, plan},
                                               general->code,
                                               general->function,
                                               general->epoch,
                                               general->dependent_launch,
                                               true,
                                               general->report}));
}

std::shared_ptr<Kernel> Launcher::admit(const Operation& operation, const Plan& plan,
                                        std::shared_ptr<Kernel> kernel) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  std::shared_ptr<Kernel> evicted;  // Destroyed after the lock is released.
  const std::unique_lock lock = lock_in(kernel->epoch);
  const auto same = [&](const Kernel& other) { return other.id.matches(operation, plan); };
  if (std::shared_ptr<Kernel> first = kernels_.find(hash, same)) return first;
  evicted = kernels_.insert(hash, kernel);
  if (evicted != nullptr) {
    backend_.expect_evictions();
    launch_cache_.forget_evicted();
  }
  return kernel;
}

std::shared_ptr<SourceModule> Launcher::module_for(const CallScope& scope, std::string_view source,
                                                   bool fast_math) {
  const std::uint64_t hash = hash_bytes(source.data(), source.size());
  const auto same = [&](const SourceModule& other) {
    return other.source() == source && other.fast_math() == fast_math;
  };
  std::unique_lock lock = lock_in(scope.epoch());
  if (auto module = modules_.find(hash, same)) {
    tally_.count_hit();
    return module;
  }
  lock.unlock();

  const KernelLookup lookup = engine_->kernel_for_source(source, fast_math, backend_.target());
  auto module = std::make_shared<SourceModule>(scope, source, fast_math, *lookup.image);
  lock.lock();
  if (auto first = modules_.find(hash, same)) return first;
  if (modules_.insert(hash, module) != nullptr) backend_.expect_evictions();
  return module;
}

std::unique_lock<std::mutex> Launcher::lock_in(ContextEpoch epoch) {
  std::unique_lock lock(mutex_);
  if (epoch != epoch_) [[unlikely]] {
    kernels_.clear();
    modules_.clear();
    launch_cache_.forget_evicted();
    epoch_ = epoch;
  }
  return lock;
}

}  // namespace kgen::runtime
