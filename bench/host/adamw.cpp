// kgen_adamw SIZE...
//
// Takes AdamW steps on f32 tensors of those sizes with one multi-tensor call each. It prints the
// median time of a step, host and device together, and the first parameter's value, which adamw.py
// holds against PyTorch's.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "kgen/kgen.hpp"

namespace {

constexpr int kRounds = 11;
constexpr int kStepsARound = 20;

/// PyTorch's defaults.
constexpr double kRate = 1e-3;
constexpr double kBeta1 = 0.9;
constexpr double kBeta2 = 0.999;
constexpr double kEpsilon = 1e-8;
constexpr double kDecay = 1e-2;

class AdamW {
 public:
  explicit AdamW(kgen::Context gpu) : gpu_(std::move(gpu)) {}

  void add_tensor(std::int64_t size) {
    tensors_.push_back({filled(size, 1.0F), filled(size, 0.5F), filled(size, 0), filled(size, 0)});
  }

  /// The operands are listed anew at each step, as an optimiser would.
  void step() {
    ++steps_;
    const auto step_size = static_cast<float>(kRate / (1 - std::pow(kBeta1, steps_)));
    const auto correction = static_cast<float>(std::sqrt(1 - std::pow(kBeta2, steps_)));
    const auto keep = static_cast<float>(1 - kRate * kDecay);
    sets_.resize(tensors_.size());
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const auto& [p, g, m, v] = tensors_[i];
      sets_[i].inputs = {p,
                         g,
                         m,
                         v,
                         keep,
                         step_size,
                         correction,
                         static_cast<float>(kBeta1),
                         static_cast<float>(kBeta2),
                         static_cast<float>(kEpsilon)};
      sets_[i].outputs = {p, m, v};
    }
    gpu_.run_many(update_, sets_);
  }

  float first_parameter() const {
    float value = 0;
    buffers_.front().download(&value, sizeof value);
    return value;
  }

 private:
  struct Tensor {
    kgen::View p, g, m, v;
  };

  kgen::View filled(std::int64_t size, float value) {
    const kgen::View view =
        buffers_.emplace_back(gpu_.allocate(4 * size)).view(kgen::Dtype::F32, {size});
    gpu_.fill(view, value);
    return view;
  }

  kgen::Context gpu_;
  kgen::Elementwise update_{
      R"(
      float mean = beta1 * m + (1 - beta1) * g;
      float square = beta2 * v + (1 - beta2) * g * g;
      new_p = keep * p - step_size * mean / (sqrt(square) / correction + epsilon);
      new_m = mean;
      new_v = square;)",
      {"p", "g", "m", "v", "keep", "step_size", "correction", "beta1", "beta2", "epsilon"},
      {"new_p", "new_m", "new_v"}};
  std::vector<kgen::Buffer> buffers_;
  std::vector<Tensor> tensors_;
  std::vector<kgen::OperandSet> sets_;
  int steps_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an unforeseen error should end the program loudly.
int main(int argc, char** argv) try {
  if (argc < 2) throw kgen::InvalidArgument("usage: kgen_adamw SIZE...");
  const kgen::Context gpu(kgen::Engine(), kgen::Device::cuda(0));
  AdamW optimiser(gpu);
  for (int i = 1; i < argc; ++i) optimiser.add_tensor(std::stoll(argv[i]));

  std::vector<double> seconds;
  for (int round = 0; round < kRounds; ++round) {
    gpu.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kStepsARound; ++step) optimiser.step();
    gpu.synchronize();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(seconds.begin(), seconds.end());
  fmt::print("{{\"rounds\": {}, \"steps\": {}, \"seconds\": {}, \"parameter\": {}}}\n", kRounds,
             kStepsARound, seconds[kRounds / 2] / kStepsARound, optimiser.first_parameter());
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
