#pragma once

#include <functional>

namespace kgen::runtime {

/// Runs work that calls NVRTC without its side effects on the process: on a thread with a large
/// stack, with signal handlers and the locale put back afterwards, and never during a fork or exit.
/// Rethrows what the work throws. Throws Unavailable where NVRTC can no longer be used.
void run_guarded(const std::function<void()>& work);

}  // namespace kgen::runtime
