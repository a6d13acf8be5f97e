#pragma once

#include <string>

namespace kgen {

/// A library opened at run time, so that kgen loads where it is missing. It is never closed.
class SharedLibrary {
 public:
  /// Takes a path or a soname. Throws Unavailable.
  explicit SharedLibrary(std::string name);

  /// A function's address, which converts to the pointer type that it is assigned to.
  struct Symbol {
    template <class Function>
    operator Function*() const noexcept {
      return reinterpret_cast<Function*>(address);
    }

    void* address;
  };

  /// Throws Unavailable if the library lacks the symbol.
  Symbol function(const char* symbol) const;
  bool has(const char* symbol) const noexcept;

 private:
  std::string name_;
  void* handle_;
};

/// The file that holds the code or data at `address`; empty if there is none.
std::string file_holding(const void* address);

}  // namespace kgen

/// A pointer to the function `name` in `library`, with the type that its header declares.
#define KGEN_FUNCTION_IN(library, name) static_cast<decltype(&::name)>((library).function(#name))
