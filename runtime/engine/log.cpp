#include "runtime/engine/log.hpp"

#include <cstdio>

#include "support/printable.hpp"

namespace kgen::runtime {

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const noexcept {
  if (level > level_) return;
  try {
    const std::string message = printable(fmt::vformat(format, args));
    if (sink_) {
      const std::lock_guard lock(mutex_);
      sink_(level, message);
    } else {
      std::fprintf(stderr, "kgen: %s%s\n", level == LogLevel::Warn ? "warning: " : "",
                   message.c_str());
    }
  } catch (...) {
    // A message that cannot be delivered must not fail the call that it is about.
  }
}

}  // namespace kgen::runtime
