// A dense layer whose steps alternate between kgen and cuBLAS on one stream, with no wait between.
#include <cublas_v2.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "kgen/kgen.hpp"

namespace {

constexpr int kSize = 512;
constexpr int kNoGpu = 77;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

}  // namespace

int main() try {
  if (kgen::gpus().empty()) {
    std::cerr << "this example needs a GPU\n";
    return kNoGpu;
  }
  // Like cuBLAS, kgen uses the device's primary context unless it is given another.
  const kgen::Context gpu(kgen::Engine(), kgen::Device::cuda(0));
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  check(cublasSetStream(blas, static_cast<cudaStream_t>(gpu.native_stream())));

  const auto matrix = [&] { return gpu.allocate(sizeof(float) * kSize * kSize); };
  const auto view = [](const kgen::Buffer& buffer) {
    return buffer.view(kgen::Dtype::F32, {kSize, kSize});
  };
  const auto floats = [](const kgen::Buffer& buffer) { return static_cast<float*>(buffer.data()); };
  const kgen::Buffer x = matrix();
  const kgen::Buffer w = matrix();
  const kgen::Buffer y = matrix();

  gpu.fill(view(x), 0.5F);
  gpu.fill(view(w), 0.25F);
  const float one = 1;
  const float zero = 0;
  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, floats(w), kSize,
                    floats(x), kSize, &zero, floats(y), kSize));
  const kgen::Elementwise activate("y = relu(x + bias)", {"x", "bias"}, {"y"});
  gpu.run(activate, {view(y), -4.0F}, {view(y)});

  std::vector<float> result(y.size() / sizeof(float));
  y.download(result.data(), y.size());
  check(cublasDestroy(blas));

  const float expected = kSize * 0.5F * 0.25F - 4;
  std::cout << "y[0] = " << result[0] << ", expected " << expected << '\n';
  return std::all_of(result.begin(), result.end(), [&](float v) { return v == expected; }) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
