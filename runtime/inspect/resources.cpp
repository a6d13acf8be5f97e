#include "runtime/inspect/resources.hpp"

#include <algorithm>
#include <charconv>

namespace kgen::runtime {
namespace {

constexpr std::uint32_t kRegistersPerBlock = 65536;

/// The number that the text starts with, else 0.
std::uint32_t leading_number(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// The largest number that stands before `unit` in the assembler's report, as in "32 registers".
std::uint32_t reported_number(std::string_view report, std::string_view unit) {
  std::uint32_t largest = 0;
  for (std::size_t at = report.find(unit); at != std::string_view::npos && at > 0;
       at = report.find(unit, at + 1)) {
    const std::size_t start = report.find_last_not_of("0123456789", at - 1) + 1;
    largest = std::max(largest, leading_number(report.substr(start)));
  }
  return largest;
}

}  // namespace

std::optional<Resources> resources_of(const Image& image) {
  Resources resources;
  resources.registers = reported_number(image.resources, " registers");
  if (resources.registers == 0) return std::nullopt;
  resources.spilled_bytes = reported_number(image.resources, " bytes spill stores");
  resources.stack_bytes = reported_number(image.resources, " bytes stack frame");
  resources.shared_bytes = reported_number(image.resources, " bytes smem");

  // Registers are given out eight at a time, to four warps at a time.
  const std::uint32_t allocated = (resources.registers + 7) / 8 * 8;
  resources.max_threads =
      std::min(resources.max_threads, kRegistersPerBlock / allocated / 128 * 128);
  constexpr std::string_view kBound = ".maxntid ";
  if (const std::size_t at = image.ptx.find(kBound); at != std::string::npos) {
    resources.max_threads = leading_number(std::string_view(image.ptx).substr(at + kBound.size()));
  }
  return resources;
}

}  // namespace kgen::runtime
