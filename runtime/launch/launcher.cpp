#include "runtime/launch/launcher.hpp"

#include "codegen/kernels/family.hpp"
#include "codegen/kernels/general.hpp"
#include "runtime/stream/reachability.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

using codegen::Operands;
using codegen::Operation;
using codegen::Plan;
using codegen::Step;

Launcher::Launcher(const Engine& engine, Backend& backend)
    : engine_(EngineCore::of(engine)),
      backend_(backend),
      hits_(engine_->counters()),
      kernels_(engine_->settings().lru_entries) {}

void Launcher::run(const CallScope& scope, const Operation& operation, Operands operands) {
  const Signature signature(operation, operands);
  if (signature.complete() && !scope.state().checked &&
      launch_cached(scope, operation, operands, signature)) {
    return;
  }

  check_reachable(scope, operation, operands);
  codegen::Schedule schedule = lower(operation, operands);
  if (schedule.steps().size() != 1) {
    run_schedule(scope, operation, std::move(schedule));
    return;
  }

  Step& step = schedule.steps().front();
  const Loaded loaded = load(scope, step);
  launch(scope, *loaded.kernel, loaded.config, step.plan.arguments.words());

  if (!signature.complete() || !CachedLaunch::can_hold(operands, step.plan)) return;
  const std::lock_guard lock(mutex_);
  if (!loaded.kernel->slot.in_table) return;
  launch_cache_.insert(operation, signature, loaded.kernel)
      .launch.assign(step.call, step.plan, loaded.config);
}

bool Launcher::launch_cached(const CallScope& scope, const Operation& operation, Operands operands,
                             const Signature& signature) {
  std::unique_lock lock = lock_for(scope.epoch());
  const LaunchCache::Entry* const entry = launch_cache_.find(operation, signature);
  if (entry == nullptr) return false;
  CachedWords arguments = entry->launch.arguments();
  codegen::set_operands(arguments.data(), operands);
  if (!entry->launch.accepts(arguments.data())) return false;
  const Loaded loaded{entry->kernel, entry->launch.config()};
  kernels_.touch(*loaded.kernel);
  lock.unlock();

  hits_.count_hit();
  launch(scope, *loaded.kernel, loaded.config, arguments);
  return true;
}

void Launcher::run_many(const CallScope& scope, const Operation& operation,
                        std::span<const Operands> sets) {
  for (const Operands& set : sets) check_reachable(scope, operation, set);
  if (!run_schedule(scope, operation, lower_many(operation, sets))) {
    run_schedule(scope, operation, lower_many(operation, sets, codegen::Grouping::Off));
  }
}

bool Launcher::run_schedule(const CallScope& scope, const Operation& operation,
                            codegen::Schedule&& schedule) {
  if (!schedule.temporaries().empty() && backend_.capturing(scope.queue())) {
    fail(
        "{}: {}, which needs a temporary, and none can be had during graph capture; go through a "
        "buffer of your own",
        operation.label(),
        operation.reshapes ? "the views overlap or their axes cannot be paired"
                           : "an input overlaps an output");
  }
  Temporaries temporaries(scope);
  std::vector<void*> addresses;
  for (const std::size_t bytes : schedule.temporaries())
    addresses.push_back(temporaries.get(bytes));
  schedule.bind_temporaries(addresses);

  std::vector<Loaded> loaded;
  for (Step& step : schedule.steps()) {
    if (loaded.emplace_back(load(scope, step)).kernel == nullptr) return false;
  }
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    launch(scope, *loaded[i].kernel, loaded[i].config, schedule.steps()[i].plan.arguments.words());
  }
  return true;
}

Launcher::Loaded Launcher::load(const CallScope& scope, Step& step) {
  std::shared_ptr<Kernel> kernel = find(scope.epoch(), step.call.operation, step.plan);
  if (kernel != nullptr) [[likely]] {
    hits_.count_hit();
  } else {
    kernel = load_missing(scope, step);
  }
  if (kernel->general) [[unlikely]] {
    if (step.is_group) return {};
    step.plan = make_general_plan(step.call);
  }
  if (kernel->report.flag != nullptr) step.plan.arguments.set_check_report(kernel->report);
  const codegen::LaunchLimits limits{
      .multiprocessors = static_cast<unsigned>(backend_.properties().multiprocessors),
      .max_threads_per_block = kernel->function.max_threads,
      .has_clusters = kernel->has_clusters};
  return {std::move(kernel), launch_config(step.plan, limits)};
}

void Launcher::launch_phases(const CallScope& scope, const Kernel& kernel,
                             const codegen::LaunchConfig& config,
                             std::span<std::uint64_t> arguments) {
  const ScratchMemory scratch(scope, config.scratch_bytes);
  std::uint64_t* const phase =
      codegen::put_operand(&arguments[config.scratch_word], scratch.data());
  for (*phase = 0; *phase < config.phases; ++*phase)
    launch_grid(scope, kernel, config.blocks_in(*phase), config.threads, arguments);
}

std::shared_ptr<Kernel> Launcher::find(ContextEpoch epoch, const Operation& operation,
                                       const Plan& plan) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  const std::unique_lock lock = lock_for(epoch);
  return kernels_.find(hash,
                       [&](const Kernel& kernel) { return kernel.id.matches(operation, plan); });
}

std::shared_ptr<Kernel> Launcher::load_missing(const CallScope& scope, const Step& step) {
  const Operation& operation = step.call.operation;
  const KernelRequest request = request_for(step);
  bool falls_back = false;
  auto loaded = engine_->load_kernel(request, backend_.target(), [&](const KernelLookup& lookup) {
    falls_back = lookup.general;
    if (!falls_back) return load_image(scope, operation, step.plan, *lookup.image);
    return load_image(scope, operation, make_general_plan(step.call), *lookup.image);
  });
  if (!falls_back) return loaded;

  // The general kernel is loaded once, and then listed under each plan that falls back on it.
  engine_->fallback().warn_once(request);
  return insert(operation, step.plan,
                {.id = {operation, step.plan},
                 .code = loaded->code,
                 .function = loaded->function,
                 .epoch = loaded->epoch,
                 .dependent_launch = loaded->dependent_launch,
                 .general = true,
                 .report = loaded->report});
}

void Launcher::load_bundled_generals(const CallScope& scope, const Step& step) {
  const Target target = backend_.target();
  for_each_general_plan(step.call, [&](const Operation& operation, const Plan& plan) {
    if (find(scope.epoch(), operation, plan) != nullptr) return;
    const codegen::Program program = render(operation, plan);
    const std::optional<KernelLookup> lookup = engine_->fallback().bundled(program, target);
    try {
      if (lookup) load_image(scope, operation, plan, *lookup->image);
    } catch (const ImageRefused& refusal) {
      engine_->note_refusal(program, target, *lookup, refusal.what());
    }
  });
}

void Launcher::forget_fallbacks() {
  const std::lock_guard lock(mutex_);
  kernels_.erase_if([](const Kernel& kernel) { return kernel.general; });
  launch_cache_.forget_evicted();
}

std::shared_ptr<Kernel> Launcher::load_image(const CallScope& scope, const Operation& operation,
                                             const Plan& plan, const Image& image) {
  // Threads that shared the compile arrive here together, and one may have loaded it by now.
  if (auto loaded = find(scope.epoch(), operation, plan)) return loaded;
  Kernel kernel{{operation, plan}, backend_.load(scope.queue(), image)};
  kernel.function = kernel.code->function(image.name);
  kernel.epoch = scope.epoch();
  kernel.has_clusters = image.target.has_clusters();
  kernel.dependent_launch = image.target >= Target::sm(90);
  if (operation.analysis.can_fail)
    kernel.report = checks_.report_for(operation, backend_, scope.epoch());
  return insert(operation, plan, std::move(kernel));
}

std::shared_ptr<Kernel> Launcher::insert(const Operation& operation, const Plan& plan,
                                         Kernel kernel) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  auto added = std::make_shared<Kernel>(std::move(kernel));
  std::shared_ptr<Kernel> evicted;  // Destroyed after the lock is released.
  const std::unique_lock lock = lock_for(added->epoch);
  const auto same = [&](const Kernel& other) { return other.id.matches(operation, plan); };
  if (std::shared_ptr<Kernel> first = kernels_.find(hash, same)) return first;
  evicted = kernels_.insert(hash, added);
  if (evicted != nullptr) {
    backend_.expect_evictions();
    launch_cache_.forget_evicted();
  }
  return added;
}

std::unique_lock<Mutex> Launcher::lock_for(ContextEpoch epoch) {
  std::unique_lock lock(mutex_);
  if (epoch != epoch_) [[unlikely]] {
    kernels_.clear();
    launch_cache_.forget_evicted();
    epoch_ = epoch;
  }
  return lock;
}

}  // namespace kgen::runtime
