// The main function of the examples, which take one argument: `host` or `cuda`.
#pragma once

#include <exception>
#include <iostream>
#include <string_view>

#include "kgen/kgen.hpp"

namespace example {

inline constexpr int kNoGpu = 77;

/// Runs `body`, which says whether its results were right, and gives the exit status. With no
/// argument, the device is the GPU if there is one.
inline int run(int argc, char** argv, bool (*body)(const kgen::Engine&, const kgen::Context&)) try {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  if (argc > 2 || (argc == 2 && wanted != "host" && wanted != "cuda")) {
    std::cerr << "usage: " << argv[0] << " [host|cuda]\n";
    return 2;
  }
  const bool on_gpu = wanted != "host" && !kgen::gpus().empty();
  if (wanted == "cuda" && !on_gpu) {
    std::cerr << "there is no GPU\n";
    return kNoGpu;
  }
  const kgen::Engine engine;
  const kgen::Context context(engine, on_gpu ? kgen::Device::cuda(0) : kgen::Device::host());
  return body(engine, context) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace example
