#pragma once

#include <span>
#include <string>

#include "runtime/engine/engine_core.hpp"

namespace kgen::runtime {

/// The bytes of a bundle of the manifest's calls, compiled on this process's threads. Unlike
/// `kgen warm`, it gives up at a bad line, and throws its error.
std::string build_bundle(KernelStore& store, const std::string& manifest,
                         std::span<const Target> targets);

}  // namespace kgen::runtime
