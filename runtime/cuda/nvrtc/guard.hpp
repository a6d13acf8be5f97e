#pragma once

#include <functional>

namespace kgen::runtime {

/// Runs work that calls NVRTC so that the host process does not notice: on a thread with a large
/// stack, with signal handlers and the locale put back afterwards, and never while the process
/// exits. Rethrows what the work throws. Throws Unavailable where NVRTC can no longer be used.
void run_guarded(const std::function<void()>& work);

/// For a thread that leaves compiles running behind it. If it is the main thread, its exit first
/// waits for those that have begun, and refuses the rest.
void finish_compiles_before_exit();

}  // namespace kgen::runtime
