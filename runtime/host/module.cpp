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

#include "runtime/host/fibre.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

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
};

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

void run_grid(const HostKernel& kernel, std::uint64_t seed) {
  // Never destroyed: another thread may be running a kernel when the process exits.
  static auto* const schedulers = new ObjectPool<BlockScheduler>;
  ObjectPool<BlockScheduler>::Loan scheduler(*schedulers);
  HostThreadState& state = *kernel.state;
  visit_in_seeded_order(state.blocks, seed, [&](unsigned block) {
    state.block = block;
    if (kernel.uses_barriers) return scheduler->run_block(kernel, seed);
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
  explicit Instance(std::string_view binary)
      : library_(open_shared_object(binary), dlclose),
        kernel_(static_cast<const HostKernel*>(dlsym(library_.get(), "kgen_host"))) {
    if (kernel_ == nullptr)
      fail<DeviceError>("cannot load a kernel on the host device: {}", dlerror());
  }

  const HostKernel& kernel() const noexcept { return *kernel_; }

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
  const HostKernel* kernel_;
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
