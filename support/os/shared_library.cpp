#include "support/os/shared_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen {

SharedLibrary::SharedLibrary(std::string name) : name_(std::move(name)) {
  const ForeignCall call;
  handle_ = dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle_ == nullptr) fail<Unavailable>("{}", dlerror());
}

SharedLibrary::Symbol SharedLibrary::function(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail<Unavailable>("{} has no function {}", name_, symbol);
  return {address};
}

bool SharedLibrary::has(const char* symbol) const noexcept {
  return dlsym(handle_, symbol) != nullptr;
}

std::string file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

}  // namespace kgen
