#include "runtime/host/module.hpp"

#include <algorithm>
#include <cfenv>
#include <deque>

#include "runtime/host/fibre.hpp"
#include "runtime/host/kernel_copy.hpp"
#include "runtime/host/object_pool.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

// Visits 0 to count - 1 from a start and in a direction that the seed picks, and moves the seed on.
template <class Visit>
void visit_in_seeded_order(unsigned count, std::uint64_t& seed, const Visit& visit) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  const bool backward = seed >> 63 != 0;
  auto next = static_cast<unsigned>((seed >> 31) % count);
  for (unsigned visited = 0; visited < count; ++visited) {
    visit(backward ? count - 1 - next : next);
    if (++next == count) next = 0;
  }
}

// Runs a block's threads as fibres. Each round takes every thread to its next barrier or its end.
class BlockScheduler {
 public:
  void run_block(const HostKernel& kernel, std::uint64_t& seed) {
    HostThreadState& state = *kernel.state;
    state.barrier_context = this;
    state.barrier = [](void* self) { static_cast<BlockScheduler*>(self)->running_->pause(); };
    while (fibres_.size() < state.threads) fibres_.emplace_back();
    for (unsigned thread = 0; thread < state.threads; ++thread) {
      fibres_[thread].start(kernel.run_thread);
    }
    for (unsigned unfinished = state.threads; unfinished > 0;) {
      visit_in_seeded_order(state.threads, seed, [&](unsigned thread) {
        running_ = &fibres_[thread];
        if (running_->finished()) return;
        state.thread = thread;
        running_->resume();
        if (running_->finished()) --unfinished;
      });
    }
  }

 private:
  std::deque<Fibre> fibres_;
  Fibre* running_ = nullptr;
};

void run_grid_with_barriers(const HostKernel& kernel, std::uint64_t seed) {
  // Never destroyed: another thread may be running a kernel when the process exits.
  static auto* const schedulers = new ObjectPool<BlockScheduler>;
  ObjectPool<BlockScheduler>::Loan scheduler(*schedulers);
  visit_in_seeded_order(kernel.state->blocks, seed, [&](unsigned block) {
    kernel.state->block = block;
    scheduler->run_block(kernel, seed);
  });
}

void run_grid(const HostKernel& kernel, std::uint64_t seed) {
  HostThreadState& state = *kernel.state;
  visit_in_seeded_order(state.blocks, seed, [&](unsigned block) {
    state.block = block;
    visit_in_seeded_order(state.threads, seed, [&](unsigned thread) {
      state.thread = thread;
      kernel.run_thread();
    });
  });
}

// The host program's rounding mode, flushing and floating-point traps do not reach a GPU, so they
// may not reach this device either.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() noexcept {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace

struct HostModule::State {
  std::string binary;
  ObjectPool<KernelCopy> copies;
};

HostModule::HostModule(std::string_view binary) : state_(std::make_unique<State>()) {
  state_->binary = binary;
  const ObjectPool<KernelCopy>::Loan first(state_->copies, binary);
}

HostModule::~HostModule() = default;

void HostModule::run(unsigned blocks, unsigned threads, std::span<const std::byte> arguments,
                     std::uint64_t seed) const {
  if (blocks == 0 || threads == 0) return;
  ObjectPool<KernelCopy>::Loan copy(state_->copies, state_->binary);
  const HostKernel& kernel = copy->kernel();
  // The parameter's own padding need not be given.
  constexpr std::size_t kLargestAlignment = 16;
  if (arguments.size() + kLargestAlignment <= kernel.parameter_size) {
    fail<DeviceError>("a kernel takes {} bytes of arguments, but was given {}",
                      kernel.parameter_size, arguments.size());
  }
  std::copy_n(arguments.begin(), std::min(arguments.size(), kernel.parameter_size),
              static_cast<std::byte*>(kernel.parameter));
  kernel.state->blocks = blocks;
  kernel.state->threads = threads;
  const DefaultFloatEnvironment environment;
  if (kernel.uses_barriers) {
    run_grid_with_barriers(kernel, seed);
  } else {
    run_grid(kernel, seed);
  }
}

}  // namespace kgen::runtime
