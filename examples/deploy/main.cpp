// A small model server that never compiles. It reads sequence lengths from stdin. CMakeLists.txt
// builds calls.jsonl into a bundle and links it in, and deploy.sh runs the result.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

#include "examples/example.hpp"
#include "kernels.h"

namespace {

constexpr std::int64_t kFeatures = 64;
constexpr float kBias = -100;

/// Activates [length, features] values into [features, length], and says whether that went right.
bool answer(const kgen::Context& context, const kgen::Elementwise& activate, std::int64_t length) {
  std::vector<float> x(length * kFeatures);
  std::iota(x.begin(), x.end(), 0.0F);
  const kgen::Buffer input = context.allocate(x.size() * sizeof(float));
  const kgen::Buffer output = context.allocate(input.size());
  input.upload(x.data(), input.size());

  context.run(activate, {input.view(kgen::Dtype::F32, {kFeatures, length}, {1, kFeatures}), kBias},
              {output.view(kgen::Dtype::F32, {kFeatures, length})});

  std::vector<float> y(x.size());
  output.download(y.data(), output.size());
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] != std::max(x[i % length * kFeatures + i / length] + kBias, 0.0F)) return false;
  }
  return true;
}

bool serve(const kgen::Engine& engine, const kgen::Context& context) {
  if (context.device().is_cuda())
    context.preload_bundle(kgen::Bundle::view_of(kernels, kernels_size));
  const kgen::Elementwise activate("y = relu(x + bias)", {"x", "bias"}, {"y"});
  for (std::int64_t length = 0; std::cin >> length;) {
    if (!answer(context, activate, length)) return false;
  }
  const kgen::Counters counters = engine.counters();
  std::cout << "compiled " << counters.compiled << ", loaded "
            << counters.bundle_hits + counters.disk_hits << ", fallbacks " << counters.fallbacks
            << '\n';
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, serve);
}
