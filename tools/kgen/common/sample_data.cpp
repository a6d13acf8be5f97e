#include "tools/kgen/common/sample_data.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "codegen/types/dtype.hpp"

namespace kgen::cli {
namespace {

/// The values repeat after this many. It is prime, so that rows do not repeat with them.
constexpr std::size_t kSamplePeriod = 4093;

// The standard's distributions differ between libraries, so this uses the generator's own bits.
Scalar next_sample(Dtype dtype, std::mt19937_64& random) {
  const auto real = [&random] { return static_cast<double>(random() >> 11) * 0x1p-51 - 2; };
  switch (codegen::info(dtype).kind) {
    case codegen::DtypeKind::Bool:
      return random() % 2 == 1;
    case codegen::DtypeKind::Float:
      return Scalar(real()).cast(dtype);
    case codegen::DtypeKind::Complex:
      return Scalar(std::complex<double>{real(), real()}).cast(dtype);
    default:
      return Scalar(1 + random() % 100).cast(dtype);
  }
}

}  // namespace

void fill_with_samples(const Context& context, void* storage, std::size_t bytes, Dtype dtype,
                       std::uint64_t seed) {
  if (bytes == 0) return;
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> period(std::min(bytes, kSamplePeriod * size));
  std::mt19937_64 random(seed);
  for (std::size_t at = 0; at < period.size(); at += size) {
    std::copy_n(next_sample(dtype, random).bits().begin(), std::min(size, period.size() - at),
                &period[at]);
  }
  context.copy_bytes(storage, period.data(), period.size());
  for (std::size_t filled = period.size(); filled < bytes; filled *= 2) {
    context.copy_bytes_async(static_cast<std::byte*>(storage) + filled, storage,
                             std::min(filled, bytes - filled));
  }
}

}  // namespace kgen::cli
