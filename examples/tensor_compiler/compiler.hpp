// The back end: a graph becomes a few fused kgen calls. kgen does the rest of a tensor compiler's
// work: indexing, broadcasting, vectorising, tiling, compiling and caching.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "examples/tensor_compiler/graph.hpp"

namespace tiny {

/// Arithmetic is fused as far as it goes, and a transposition is only a view. So a value goes
/// through memory only where it is both computed and transposed. Results are f32.
class Program {
 public:
  struct Step {
    std::string expression;
    kgen::Prepared call;
    std::vector<kgen::Argument> inputs;
    void* output;
  };

  /// Compiles and allocates all that `root` needs. The inputs' memory must outlive the program.
  Program(kgen::Context context, const Tensor& root);

  /// Queues the steps, on whatever the inputs hold by then, and says where the result will be.
  const kgen::View& run() const;

  const std::vector<Step>& steps() const { return steps_; }

 private:
  struct Kernel;

  kgen::View in_memory(const Node& node);
  kgen::View add_step(const Node& node);
  std::string emit(const Node& node, Kernel& kernel);

  kgen::Context context_;
  std::vector<Step> steps_;
  std::vector<kgen::Buffer> buffers_;
  std::map<const Node*, kgen::View> computed_;
  kgen::View result_;  // Last, since making it fills the others.
};

}  // namespace tiny
