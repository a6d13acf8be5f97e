#pragma once

#include <functional>

namespace kgen::runtime {

/// Runs work that calls NVRTC without its side effects on the process: on a thread with a large
/// stack, with signal handlers and the locale put back afterwards, and never while the process
/// exits. Rethrows what the work throws. Throws Unavailable where NVRTC can no longer be used.
void run_guarded(const std::function<void()>& work);

/// Called by a thread that starts background compiles. If it is the main thread, `exit` will wait
/// for the compiles in progress and refuse new ones.
void finish_compiles_before_exit();

}  // namespace kgen::runtime
