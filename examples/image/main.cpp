// A decoder's frame becomes a network's input in one kernel: u8 HWC in BGR order with padded rows
// is cropped, reordered, normalised and written as f16 CHW. All but the arithmetic is strides.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include "examples/example.hpp"

namespace {

using kgen::Dtype;

constexpr std::int64_t kHeight = 256;
constexpr std::int64_t kWidth = 340;
constexpr std::int64_t kPitch = 1024;  // Bytes from one row to the next.
constexpr std::int64_t kCrop = 224;
constexpr std::int64_t kTop = (kHeight - kCrop) / 2;
constexpr std::int64_t kLeft = (kWidth - kCrop) / 2;

using PerChannel = std::array<float, 3>;
constexpr PerChannel kMean{0.485F, 0.456F, 0.406F};
constexpr PerChannel kDeviation{0.229F, 0.224F, 0.225F};

template <class Values>
kgen::Buffer upload(const kgen::Context& context, const Values& values) {
  kgen::Buffer buffer = context.allocate(values.size() * sizeof values[0]);
  buffer.upload(values.data(), buffer.size());
  return buffer;
}

/// The largest distance from what plain loops give.
float worst_error(const std::vector<std::uint8_t>& frame, const std::vector<float>& planes) {
  float worst = 0;
  auto result = planes.begin();
  for (int channel = 0; channel < 3; ++channel) {
    for (std::int64_t row = kTop; row < kTop + kCrop; ++row) {
      for (std::int64_t column = kLeft; column < kLeft + kCrop; ++column) {
        const float pixel = frame[row * kPitch + column * 3 + (2 - channel)];
        const float expected = (pixel / 255 - kMean[channel]) / kDeviation[channel];
        const float error = std::abs(*result++ - expected);
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
      }
    }
  }
  return worst;
}

bool preprocess(const kgen::Engine& /*engine*/, const kgen::Context& context) {
  std::vector<std::uint8_t> frame(kHeight * kPitch);
  std::generate(frame.begin(), frame.end(), [random = std::mt19937()]() mutable {
    return static_cast<std::uint8_t>(random());
  });

  // (pixel / 255 - mean) / deviation, with the divisions done once for each channel.
  PerChannel scale;
  PerChannel shift;
  for (int channel = 0; channel < 3; ++channel) {
    scale[channel] = 1 / (255 * kDeviation[channel]);
    shift[channel] = -kMean[channel] / kDeviation[channel];
  }
  const kgen::Buffer pixels = upload(context, frame);
  const kgen::Buffer scales = upload(context, scale);
  const kgen::Buffer shifts = upload(context, shift);
  const kgen::Buffer planes = context.allocate(3 * kCrop * kCrop * kgen::size_of(Dtype::F16));

  // The view starts at the crop's first red byte, and its channel axis runs backwards.
  const kgen::View rgb =
      pixels.view(Dtype::U8, {3, kCrop, kCrop}, {-1, kPitch, 3}, kTop * kPitch + kLeft * 3 + 2);
  const kgen::View chw = planes.view(Dtype::F16, {3, kCrop, kCrop});
  const kgen::Elementwise normalise("y = x * scale + shift", {"x", "scale", "shift"}, {"y"});
  context.run(normalise,
              {rgb, scales.view(Dtype::F32, {3, 1, 1}), shifts.view(Dtype::F32, {3, 1, 1})}, {chw});

  std::vector<float> result(chw.size());
  context.copy({result.data(), Dtype::F32, chw.shape(), kgen::Device::host()}, chw);
  const float error = worst_error(frame, result);
  std::cout << "largest error: " << error << '\n';
  return error < 1e-3F;  // Between 2 and 4, f16 rounds by up to 2^-10.
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, preprocess);
}
