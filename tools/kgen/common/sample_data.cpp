#include "tools/kgen/common/sample_data.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "codegen/ops/call.hpp"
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

/// The shortest axis that an input subscripts. If the text names it in no subscript, it may still
/// reach one that names no input, through a local or a helper.
std::optional<std::int64_t> subscript_bound(const codegen::CallSpec& call, std::size_t input) {
  const codegen::Operation& operation = codegen::Operation::of(call.operation);
  const codegen::OwnedOperands bound = call.bind_placeholders();
  std::optional<std::int64_t> named;
  std::optional<std::int64_t> unnamed;
  for (const codegen::Subscript& subscript : operation.analysis.subscripts.found) {
    const bool is_named = (subscript.mentions >> input & 1) != 0;
    if (!is_named && (subscript.mentions != 0 || operation.is_indexed(input))) continue;
    const View& table = *bound.operands().view(subscript.operand);
    const std::int64_t extent =
        table.shape()[subscripted_axis(operation, table) + subscript.number];
    std::optional<std::int64_t>& shortest = is_named ? named : unnamed;
    shortest = std::min(shortest.value_or(extent), extent);
  }
  return named ? named : unnamed;
}

/// Each value is the last plus a step that is coprime with `bound`, so all occur before any
/// repeats.
std::vector<std::byte> spread_subscripts(std::size_t bytes, std::size_t size, std::uint64_t bound,
                                         std::uint64_t seed) {
  constexpr double kGoldenRatio = 0.6180339887;  // The step that spreads them most evenly.
  auto step = static_cast<std::uint64_t>(static_cast<double>(bound) * kGoldenRatio);
  while (std::gcd(step, bound) != 1) ++step;
  std::vector<std::byte> values(bytes);
  std::uint64_t value = std::mt19937_64(seed)() % bound;
  for (std::size_t at = 0; at + size <= bytes; at += size, value = (value + step) % bound)
    std::memcpy(&values[at], &value, size);
  return values;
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

void fill_input(const Context& context, void* storage, std::size_t bytes,
                const codegen::CallSpec& call, std::size_t input, std::uint64_t seed) {
  const Dtype dtype = call.inputs[input].dtype;
  const bool is_signed = kind_of(dtype) == DtypeKind::Signed;
  const std::int64_t bound = is_signed || kind_of(dtype) == DtypeKind::Unsigned
                                 ? subscript_bound(call, input).value_or(0)
                                 : 0;
  if (bound == 0 || bytes == 0) return fill_with_samples(context, storage, bytes, dtype, seed);
  const std::size_t bits = std::min<std::size_t>(8 * size_of(dtype) - (is_signed ? 1 : 0), 62);
  const std::vector<std::byte> values =
      spread_subscripts(bytes, size_of(dtype), std::min(bound, std::int64_t{1} << bits), seed);
  context.copy_bytes(storage, values.data(), bytes);
}

}  // namespace kgen::cli
