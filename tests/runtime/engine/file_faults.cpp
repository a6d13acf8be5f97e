// The linker sends the library's calls here; see CMakeLists.txt.
#include "tests/runtime/engine/file_faults.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace kgen::test {
namespace {

thread_local const FileFaults::Rule* active_rule = nullptr;

bool call_fails(std::string_view call) {
  const int error = active_rule != nullptr ? (*active_rule)(call) : 0;
  if (error != 0) errno = error;
  return error != 0;
}

}  // namespace

FileFaults::FileFaults(Rule rule) : rule_(std::move(rule)) {
  active_rule = &rule_;
}

FileFaults::~FileFaults() {
  active_rule = nullptr;
}

}  // namespace kgen::test

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
#define KGEN_WRAP(Result, call, failure, parameters, arguments)               \
  Result __real_##call parameters;                                            \
  Result __wrap_##call parameters {                                           \
    return kgen::test::call_fails(#call) ? failure : __real_##call arguments; \
  }

extern "C" {

KGEN_WRAP(ssize_t, pread, -1, (int file, void* to, size_t size, off_t at), (file, to, size, at))
KGEN_WRAP(int, stat, -1, (const char* path, struct stat* status), (path, status))
KGEN_WRAP(int, fstat, -1, (int file, struct stat* status), (file, status))
KGEN_WRAP(int, rename, -1, (const char* from, const char* to), (from, to))
KGEN_WRAP(int, unlink, -1, (const char* path), (path))
KGEN_WRAP(int, mkdir, -1, (const char* path, mode_t mode), (path, mode))
KGEN_WRAP(DIR*, opendir, nullptr, (const char* path), (path))
KGEN_WRAP(int, fcntl, -1, (int file, int command, void* argument), (file, command, argument))
KGEN_WRAP(int, futimens, -1, (int file, const timespec* times), (file, times))

int __real_open(const char* path, int flags, mode_t mode);
int __wrap_open(const char* path, int flags, mode_t mode) {
  if (kgen::test::call_fails((flags & O_CREAT) != 0 ? "create" : "open")) return -1;
  return __real_open(path, flags, mode);
}

ssize_t __real_pwrite(int file, const void* from, size_t size, off_t at);
ssize_t __wrap_pwrite(int file, const void* from, size_t size, off_t at) {
  constexpr off_t kRoom = 100;
  if (!kgen::test::call_fails("pwrite")) return __real_pwrite(file, from, size, at);
  return at < kRoom ? __real_pwrite(file, from, std::min<size_t>(size, kRoom - at), at) : -1;
}

int __real_close(int file);
int __wrap_close(int file) {
  const int result = __real_close(file);
  return kgen::test::call_fails("close") ? -1 : result;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
