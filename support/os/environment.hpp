#pragma once

#include <cstdlib>
#include <string>

namespace kgen {

/// Empty if the variable is not set. kgen's variables choose code to run, so a set-uid program
/// ignores them.
inline std::string environment_text(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace kgen
