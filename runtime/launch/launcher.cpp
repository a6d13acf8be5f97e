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
  CallSteps(const Submission& submission, const Operation& operation, const Signature& signature)
      : submission_(submission),
        operation_(operation),
        signature_(signature),
        temporaries_(submission) {}

  void* temporary(std::size_t bytes) override {
    refuse_staging_in_capture(submission_, operation_);
    return temporaries_.get(bytes);
  }

  void launch(const Operation& operation, Operands operands) override {
    Launcher& launcher = submission_.launcher();
    Plan plan = codegen::make_plan(operation, operands);
    const Ready ready = launcher.ready(submission_, operation, operands, plan);
    launcher.launch(submission_, *ready.kernel, ready.shape, plan.arguments);
    // With no temporary this is the call's only step, on the call's own pointers.
    if (temporaries_.empty()) launcher.remember(operation_, signature_, operands, plan, ready);
  }

 private:
  const Submission& submission_;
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

void Launcher::run(const Submission& submission, const Operation& operation, Operands operands) {
  const Signature signature(operation, operands);
  if (signature.complete() && !submission.state().checked &&
      repeat(submission, operation, operands, signature)) {
    return;
  }
  check_placement(submission, operation, operands);
  CallSteps steps(submission, operation, signature);
  codegen::lower(operation, operands, steps);
}

bool Launcher::repeat(const Submission& submission, const Operation& operation, Operands operands,
                      const Signature& signature) {
  std::unique_lock lock = lock_in(submission.life());
  const Memo::Entry* const entry = memo_.find(operation, signature);
  if (entry == nullptr) return false;
  RecipeWords arguments = entry->recipe.arguments();
  codegen::set_operands(arguments.data(), operands);
  if (!entry->recipe.admits(arguments.data())) return false;
  const Ready ready{entry->kernel, entry->recipe.shape()};
  kernels_.touch(*ready.kernel);
  lock.unlock();

  tally_.count_hit();
  launch(submission, *ready.kernel, ready.shape, arguments);
  return true;
}

void Launcher::remember(const Operation& operation, const Signature& signature, Operands operands,
                        const Plan& plan, const Ready& ready) {
  if (!signature.complete() || !Recipe::can_hold(operands, plan)) return;
  const std::lock_guard lock(mutex_);
  if (!ready.kernel->residence.resident) return;
  memo_.claim(operation, signature, ready.kernel).recipe.assign(operands, plan, ready.shape);
}

Launcher::Ready Launcher::ready(const Submission& submission, const Operation& operation,
                                Operands operands, Plan& plan) {
  std::shared_ptr<Kernel> kernel = find(submission.life(), operation, plan);
  if (kernel != nullptr) [[likely]] {
    tally_.count_hit();
  } else {
    const Supply supply = engine_->kernel_for(operation, operands, plan, backend_.target());
    kernel = supply.general ? stand_in(submission, operation, operands, plan, *supply.image)
                            : load(submission, operation, plan, *supply.image);
  }
  if (kernel->general) [[unlikely]] {
    plan = codegen::make_plan(operation, operands, codegen::Specialisation::General);
  }
  return complete(std::move(kernel), plan);
}

Launcher::Ready Launcher::ready_group(const Submission& submission, const Operation& operation,
                                      Operands first, Plan& plan) {
  if (std::shared_ptr<Kernel> kernel = find(submission.life(), operation, plan)) {
    tally_.count_hit();
    return complete(std::move(kernel), plan);
  }
  const Request request{
      codegen::render(operation, plan),
      [&] {
        return codegen::format_manifest_line({codegen::Call::of(operation, first), true});
      },
      [&] {
        const auto general = codegen::Specialisation::General;
        return codegen::render(operation, codegen::make_plan(operation, first, general));
      }};
  const Supply supply = engine_->kernel_for(request, backend_.target());
  if (supply.general) return {};
  return complete(load(submission, operation, plan, *supply.image), plan);
}

Launcher::Ready Launcher::complete(std::shared_ptr<Kernel> kernel, Plan& plan) const {
  if (kernel->report.flag != nullptr) {
    codegen::set_check_report(plan.arguments.data(), plan.geometry_start, kernel->report);
  }
  codegen::LaunchLimits limits;
  limits.multiprocessors = static_cast<unsigned>(backend_.properties().multiprocessors);
  limits.max_threads_per_block = kernel->function.max_threads;
  return {std::move(kernel), codegen::launch_shape(plan, limits)};
}

void Launcher::launch(const Submission& submission, const Kernel& kernel,
                      codegen::LaunchShape shape, std::span<std::uint64_t> arguments) {
  if (kernel.general) tally_.count_fallback();
  void* parameter = arguments.data();
  backend_.launch(submission.queue(), kernel.code,
                  {kernel.function.handle, Grid{{shape.blocks}, {shape.threads}}, &parameter,
                   arguments.size_bytes(), kernel.waits_itself});
}

std::shared_ptr<Kernel> Launcher::find(Life life, const Operation& operation, const Plan& plan) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  const std::unique_lock lock = lock_in(life);
  return kernels_.find(hash,
                       [&](const Kernel& kernel) { return kernel.id.matches(operation, plan); });
}

std::shared_ptr<Kernel> Launcher::load(const Submission& submission, const Operation& operation,
                                       const Plan& plan, const Image& image) {
  // Threads that shared the compile arrive here together, and one may have loaded it by now.
  if (auto loaded = find(submission.life(), operation, plan)) return loaded;

  auto kernel = std::make_shared<Kernel>(Kernel{{operation, plan}});
  kernel->code = backend_.load(submission.queue(), image);
  kernel->function = kernel->code->function(image.name);
  kernel->life = submission.life();
  kernel->waits_itself = image.target >= Target::sm(90);
  if (operation.can_fail) kernel->report = checks_.enrol(operation, backend_, submission.life());
  return admit(operation, plan, std::move(kernel));
}

/// One general kernel stands in for many, and is loaded once for them all.
std::shared_ptr<Kernel> Launcher::stand_in(const Submission& submission, const Operation& operation,
                                           Operands operands, const Plan& plan,
                                           const Image& image) {
  const std::shared_ptr<Kernel> general =
      load(submission, operation,
           codegen::make_plan(operation, operands, codegen::Specialisation::General), image);
  return admit(operation, plan,
               std::make_shared<Kernel>(Kernel{{operation, plan},
                                               general->code,
                                               general->function,
                                               general->life,
                                               general->waits_itself,
                                               true,
                                               general->report}));
}

std::shared_ptr<Kernel> Launcher::admit(const Operation& operation, const Plan& plan,
                                        std::shared_ptr<Kernel> kernel) {
  const std::uint64_t hash = codegen::KernelId::hash(operation, plan);
  std::shared_ptr<Kernel> evicted;  // Destroyed after the lock is released.
  const std::unique_lock lock = lock_in(kernel->life);
  const auto same = [&](const Kernel& other) { return other.id.matches(operation, plan); };
  if (std::shared_ptr<Kernel> first = kernels_.find(hash, same)) return first;
  evicted = kernels_.insert(hash, kernel);
  if (evicted != nullptr) {
    backend_.expect_evictions();
    memo_.forget_evicted();
  }
  return kernel;
}

std::shared_ptr<SourceModule> Launcher::module_for(const Submission& submission,
                                                   std::string_view source, bool fast_math) {
  const std::uint64_t hash = hash_bytes(source.data(), source.size());
  const auto same = [&](const SourceModule& other) {
    return other.source() == source && other.fast_math() == fast_math;
  };
  std::unique_lock lock = lock_in(submission.life());
  if (auto module = modules_.find(hash, same)) {
    tally_.count_hit();
    return module;
  }
  lock.unlock();

  const Supply supply = engine_->kernel_for_source(source, fast_math, backend_.target());
  auto module = std::make_shared<SourceModule>(submission, source, fast_math, *supply.image);
  lock.lock();
  if (auto first = modules_.find(hash, same)) return first;
  if (modules_.insert(hash, module) != nullptr) backend_.expect_evictions();
  return module;
}

std::unique_lock<std::mutex> Launcher::lock_in(Life life) {
  std::unique_lock lock(mutex_);
  if (life != life_) [[unlikely]] {
    kernels_.clear();
    modules_.clear();
    memo_.forget_evicted();
    life_ = life;
  }
  return lock;
}

}  // namespace kgen::runtime
