#include "runtime/host/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <deque>
#include <system_error>
#include <vector>

#include "runtime/host/fibre.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

// These two mirror the structs in templates/host/cuda_runtime.hpp.
struct HostThreadState {
  unsigned thread, block, threads, blocks;
  void (*barrier)(void* context);
  void* barrier_context;
};

struct HostKernel {
  HostThreadState* state;
  void* parameter;
  std::size_t parameter_size;
  void (*run_thread)();
  bool uses_barriers;
  unsigned cluster_blocks;
};

namespace {

// Loads a new copy of a shared object from memory.
void* open_shared_object(std::string_view binary) {
  const int file = memfd_create("kgen-kernel", MFD_CLOEXEC);
  struct stat status {};
  const bool written = file >= 0 &&
                       write(file, binary.data(), binary.size()) == std::ssize(binary) &&
                       fstat(file, &status) == 0;
  // dlopen returns the old library for a path that it has seen, and descriptors are reused. So the
  // file's inode number is encoded in the path, a bit at a time, as "./" or ".//".
  std::string path = "/proc/self/fd/";
  for (auto bits = status.st_ino; bits != 0; bits /= 2) path += bits % 2 == 0 ? "./" : ".//";
  void* const library =
      written ? dlopen((path + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  const int error = errno;
  close(file);
  if (library != nullptr) return library;
  fail<DeviceError>("cannot load a kernel on the host device: {}",
                    written ? dlerror() : std::generic_category().message(error));
}

// Visits 0 to count - 1 with a start and a direction that the seed picks, and advances the seed.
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

// Runs the threads of a cluster, which is usually one block, as fibres. Each round takes every
// thread that has not returned to its next barrier, so a barrier costs a thread one switch.
class ClusterScheduler {
 public:
  void run(const HostKernel& kernel, unsigned first_block, std::uint64_t& seed) {
    kernel_ = &kernel;
    seed_ = &seed;
    HostThreadState& state = *kernel.state;
    state.barrier_context = this;
    state.barrier = [](void* self) { static_cast<ClusterScheduler*>(self)->arrive_at_barrier(); };

    round_.clear();
    arrived_.clear();
    const std::size_t count = std::size_t{kernel.cluster_blocks} * state.threads;
    while (fibres_.size() < count) fibres_.emplace_back(run_threads, this, fibres_.size());
    round_.reserve(count);  // Nothing may throw on a fibre.
    auto fibre = fibres_.begin();
    for (unsigned block = 0; block < kernel.cluster_blocks; ++block) {
      for (unsigned thread = 0; thread < state.threads; ++thread) {
        arrived_.push_back({&*fibre++, first_block + block, thread});
      }
    }
    caller_.switch_to(next_fibre());
  }

 private:
  struct Thread {
    Fibre* fibre;
    unsigned block, thread;
  };

  // A fibre's whole life: one thread of each cluster that this scheduler runs.
  static void run_threads(void* scheduler) {
    auto& self = *static_cast<ClusterScheduler*>(scheduler);
    while (true) {
      self.kernel_->run_thread();
      Fibre& finished = *self.running_.fibre;
      finished.switch_to(self.next_fibre());
    }
  }

  void arrive_at_barrier() {
    Fibre& waiting = *running_.fibre;
    arrived_.push_back(running_);
    waiting.switch_to(next_fibre());
  }

  // Sets the indices for the thread that is to run next. When none is left, the caller goes on.
  Fibre& next_fibre() {
    if (round_.empty()) {
      if (arrived_.empty()) return caller_;
      visit_in_seeded_order(static_cast<unsigned>(arrived_.size()), *seed_,
                            [&](unsigned i) { round_.push_back(arrived_[i]); });
      arrived_.clear();
    }
    running_ = round_.back();
    round_.pop_back();
    kernel_->state->block = running_.block;
    kernel_->state->thread = running_.thread;
    return *running_.fibre;
  }

  const HostKernel* kernel_ = nullptr;
  std::uint64_t* seed_ = nullptr;
  Fibre caller_;
  std::deque<Fibre> fibres_;
  std::vector<Thread> round_;    // Yet to run in this round.
  std::vector<Thread> arrived_;  // Waiting for the next.
  Thread running_{};
};

void run_grid(const HostKernel& kernel, std::uint64_t seed) {
  HostThreadState& state = *kernel.state;
  if (kernel.uses_barriers) {
    using Schedulers = ObjectPool<ClusterScheduler>;
    Schedulers::Loan scheduler(process_wide([] { return Schedulers(); }));
    visit_in_seeded_order(state.blocks / kernel.cluster_blocks, seed, [&](unsigned cluster) {
      scheduler->run(kernel, cluster * kernel.cluster_blocks, seed);
    });
    return;
  }
  visit_in_seeded_order(state.blocks, seed, [&](unsigned block) {
    state.block = block;
    visit_in_seeded_order(state.threads, seed, [&](unsigned thread) {
      state.thread = thread;
      kernel.run_thread();
    });
  });
}

// The caller's rounding mode, flush-to-zero and floating-point traps do not affect a GPU, so they
// must not affect this device either.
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

/// One loaded copy of the kernel. Its indices and shared memory are globals, so it runs one grid at
/// a time.
class HostModule::Instance {
 public:
  explicit Instance(std::string_view binary) {
    const ForeignCall call;
    library_.reset(open_shared_object(binary));
    kernel_ = static_cast<const HostKernel*>(dlsym(library_.get(), "kgen_host"));
    if (kernel_ == nullptr)
      fail<DeviceError>("cannot load a kernel on the host device: {}", dlerror());
  }

  const HostKernel& kernel() const noexcept { return *kernel_; }

 private:
  static void unload(void* library) {
    const ForeignCall call;
    dlclose(library);
  }

  std::unique_ptr<void, void (*)(void*)> library_{nullptr, unload};
  const HostKernel* kernel_ = nullptr;
};

HostModule::HostModule(std::string_view binary) : binary_(binary) {
  const ObjectPool<Instance>::Loan first(instances_, binary);
}

HostModule::~HostModule() = default;

void HostModule::run(unsigned blocks, unsigned threads, std::span<const std::byte> arguments,
                     std::uint64_t seed) const {
  if (blocks == 0 || threads == 0) return;
  ObjectPool<Instance>::Loan instance(instances_, binary_);
  const HostKernel& kernel = instance->kernel();
  if (blocks % kernel.cluster_blocks != 0) {
    fail<DeviceError>("a grid of {} blocks cannot be divided into clusters of {}", blocks,
                      kernel.cluster_blocks);
  }
  // The arguments may leave out the struct's trailing padding.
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
  run_grid(kernel, seed);
}

}  // namespace kgen::runtime
