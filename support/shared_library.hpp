#pragma once

#include <string>

namespace kgen {

/// A library opened at run time, so that kgen loads where it is missing. It is never closed.
class SharedLibrary {
 public:
  /// Takes a path or a soname. Throws Unavailable.
  explicit SharedLibrary(std::string name);

  /// Throws Unavailable if the library lacks the symbol.
  template <class Function>
  Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string name_;
  void* handle_;
};

/// The file that holds the code or data at `address`; empty if there is none.
std::string file_holding(const void* address);

}  // namespace kgen

/// A pointer to the function `name` in `library`, with the type that its header declares.
#define KGEN_FUNCTION_IN(library, name) (library).function<decltype(::name)>(#name)
