#pragma once

#include <string>

namespace kgen::codegen {

/// A translation unit ready to compile, the same for every target.
struct Program {
  /// The kernel's symbol. A generated kernel takes one parameter, a struct.
  std::string name;
  /// Self-contained CUDA C++. `#line` directives name the user's parts "expression" and "preamble".
  std::string source;
  /// Readable text that identifies the program, with a digest of its code. With the target
  /// and the compiler's options and version, it makes a cache key.
  std::string descriptor;
  bool fast_math = false;
  /// Whether threads meet at `__syncthreads`.
  bool uses_barriers = false;
  /// The blocks in a thread-block cluster, as in the source's `__cluster_dims__`. At most 8.
  unsigned cluster_blocks = 1;
  /// It has loops that might not end, but whose results are unused. They must be optimised away.
  bool has_dead_loops = false;
};

}  // namespace kgen::codegen
