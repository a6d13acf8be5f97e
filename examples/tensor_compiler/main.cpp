// A tiny tensor compiler: a graph of seven operations and two transpositions runs as two kernels.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include "examples/example.hpp"
#include "examples/tensor_compiler/compiler.hpp"

namespace {

using tiny::Tensor;

constexpr std::int64_t kSize = 48;

Tensor model(const Tensor& x, const Tensor& bias, float gain) {
  const Tensor hidden = Tensor::apply("tanh", {x * gain + bias});
  const Tensor skew = hidden.transposed() - hidden;
  return skew * skew + Tensor::apply("relu", {x.transposed()});
}

/// The same in plain loops.
bool matches_model(const std::vector<float>& y, const std::vector<float>& x, float gain) {
  const auto hidden = [&](std::int64_t i, std::int64_t j) {
    return std::tanh(x[i * kSize + j] * gain + x[j]);
  };
  for (std::int64_t i = 0; i < kSize; ++i) {
    for (std::int64_t j = 0; j < kSize; ++j) {
      const float skew = hidden(j, i) - hidden(i, j);
      const float expected = skew * skew + std::fmax(x[j * kSize + i], 0.0F);
      if (!(std::abs(y[i * kSize + j] - expected) < 1e-5F)) return false;
    }
  }
  return true;
}

bool compile_and_run(const kgen::Engine& engine, const kgen::Context& context) {
  std::vector<float> x(kSize * kSize);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
  const kgen::Buffer buffer = context.allocate(x.size() * sizeof(float));
  buffer.upload(x.data(), buffer.size());
  const kgen::View matrix = buffer.view(kgen::Dtype::F32, {kSize, kSize});
  const kgen::View first_row = buffer.view(kgen::Dtype::F32, {kSize});

  const auto is_right = [&](const tiny::Program& program, float gain) {
    std::vector<float> y(x.size());
    context.copy({y.data(), kgen::Dtype::F32, {kSize, kSize}, kgen::Device::host()}, program.run());
    return matches_model(y, x, gain);
  };

  const tiny::Program program(context, model(matrix, first_row, 0.5F));
  for (const tiny::Program::Step& step : program.steps()) std::cout << step.expression << '\n';
  if (program.steps().size() != 2 || !is_right(program, 0.5F)) return false;

  // Constants are arguments, so another graph of this form needs no new kernel.
  const std::uint64_t compiled = engine.counters().compiled;
  const tiny::Program other(context, model(matrix, first_row, 3.0F));
  const std::uint64_t more = engine.counters().compiled - compiled;
  std::cout << "compiled " << compiled << " kernels, and " << more << " for another gain\n";
  return more == 0 && is_right(other, 3.0F);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, compile_and_run);
}
