// The engine and contexts that the module shares. They are made at first need. A context is never
// destroyed, since CUDA may not be called at exit. The GIL guards them.
#pragma once

#include "kgen/context.hpp"

namespace kgen::python {

Engine process_engine();

/// Later calls go through this engine. Work that is queued or captured keeps its kernels.
void replace_engine(Engine engine);

/// The GPU of the thread's current CUDA context, or else the first.
Device current_gpu();

/// For queueing work. On a GPU it is on the legacy stream of the thread's current CUDA context, as
/// the frameworks' own work is, or of the primary context if none of that GPU is current.
const Context& process_context(Device device);

/// Waits for every device that has been used.
void synchronize_all();

/// For a forked child, which cannot use its parent's GPU contexts.
void forget_gpus();

}  // namespace kgen::python
