#pragma once

#include <cstdlib>
#include <string>

namespace kgen {

/// Empty if the variable is not set. Variables choose code to run, so a set-uid program does not
/// take them from its caller.
inline std::string environment_text(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace kgen
