#include "runtime/host/kernel_copy.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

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

}  // namespace

KernelCopy::KernelCopy(std::string_view binary)
    : library_(dlopen(MemoryFile(binary).unique_path().c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_) kernel_ = static_cast<const HostKernel*>(dlsym(library_.get(), "kgen_host"));
  if (kernel_ == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    fail<DeviceError>("cannot load a kernel on the host device: {}", dlerror());
  }
}

void KernelCopy::Unload::operator()(void* library) const noexcept {
  dlclose(library);
}

}  // namespace kgen::runtime
