#include "runtime/host/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/host/fibre.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

// These two are declared in templates/host.hpp as well.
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

// An anonymous file that holds the given bytes.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(memfd_create("kgen-kernel", MFD_CLOEXEC)) {
    while (!bytes.empty()) {
      const ssize_t written = file_ < 0 ? -1 : write(file_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) {
        const std::string cause = std::generic_category().message(errno);
        close(file_);
        fail<DeviceError>("cannot load a kernel on the host device: {}", cause);
      }
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(file_); }

  // dlopen takes a path that it has seen for the same library, and descriptors are reused. So the
  // path spells out the file's inode number in binary, in steps that lead nowhere.
  std::string unique_path() const {
    struct stat status {};
    fstat(file_, &status);
    std::string path = "/proc/self/fd/";
    for (auto bits = status.st_ino; bits != 0; bits /= 2) path += bits % 2 == 0 ? "./" : ".//";
    return path + std::to_string(file_);
  }

 private:
  int file_;
};

// One loaded copy of a kernel. Its indices and shared memory are globals, so it serves one grid at
// a time.
class KernelCopy {
 public:
  explicit KernelCopy(std::string_view binary)
      : library_(dlopen(MemoryFile(binary).unique_path().c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (library_) kernel_ = static_cast<const HostKernel*>(dlsym(library_.get(), "kgen_host"));
    if (kernel_ == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
      fail<DeviceError>("cannot load a kernel on the host device: {}", dlerror());
    }
  }

  const HostKernel& kernel() const noexcept { return *kernel_; }

 private:
  struct Unload {
    void operator()(void* library) const noexcept { dlclose(library); }
  };

  std::unique_ptr<void, Unload> library_;
  const HostKernel* kernel_ = nullptr;
};

// Things that one thread at a time may use. It grows to the most that were ever wanted at once.
template <class T>
class Spares {
 public:
  class Loan {
   public:
    template <class... Arguments>
    explicit Loan(Spares& spares, const Arguments&... arguments) : spares_(spares) {
      {
        const std::lock_guard lock(spares_.mutex_);
        if (!spares_.idle_.empty()) held_.splice(held_.end(), spares_.idle_, spares_.idle_.begin());
      }
      if (held_.empty()) held_.emplace_back(arguments...);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(spares_.mutex_);
      spares_.idle_.splice(spares_.idle_.begin(), held_);
    }

    T* operator->() noexcept { return &held_.front(); }

   private:
    Spares& spares_;
    std::list<T> held_;
  };

 private:
  std::mutex mutex_;
  std::list<T> idle_;
};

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
  static auto* const schedulers = new Spares<BlockScheduler>;
  Spares<BlockScheduler>::Loan scheduler(*schedulers);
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
  Spares<KernelCopy> copies;
};

HostModule::HostModule(std::string_view binary) : state_(std::make_unique<State>()) {
  state_->binary = binary;
  const Spares<KernelCopy>::Loan first(state_->copies, binary);
}

HostModule::~HostModule() = default;

void HostModule::run(unsigned blocks, unsigned threads, std::span<const std::byte> arguments,
                     std::uint64_t seed) const {
  if (blocks == 0 || threads == 0) return;
  Spares<KernelCopy>::Loan copy(state_->copies, state_->binary);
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
