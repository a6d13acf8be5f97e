#include "runtime/inspect/resources.hpp"

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace kgen::runtime {
namespace {

// A cubin's `.nv.info` sections are lists of attributes: a format, a tag and 16 bits, which in the
// sized format count the bytes that follow. `cuobjdump -elf` prints them by these names.
constexpr std::uint8_t kEifmtSval = 0x04;
constexpr std::uint8_t kEiattrMaxThreads = 0x05;
constexpr std::uint8_t kEiattrMinStackSize = 0x12;
constexpr std::uint8_t kEiattrRegcount = 0x2f;

constexpr std::uint32_t kRegistersPerBlock = 65536;

/// Zeros where the bytes run out.
template <class T>
T record_at(std::string_view bytes, std::size_t offset) {
  T record{};
  if (offset <= bytes.size() && sizeof record <= bytes.size() - offset) {
    std::memcpy(&record, bytes.data() + offset, sizeof record);
  }
  return record;
}

std::string_view bytes_from(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

void read_attributes(std::string_view section, Resources& resources, std::uint32_t& stack_bytes) {
  while (section.size() >= 4) {
    const auto tag = record_at<std::uint8_t>(section, 1);
    const bool sized = record_at<std::uint8_t>(section, 0) == kEifmtSval;
    const auto first = record_at<std::uint32_t>(section, 4);  // A symbol, where there are two.
    const auto second = record_at<std::uint32_t>(section, 8);
    if (sized && tag == kEiattrMaxThreads) resources.max_threads = first;
    if (sized && tag == kEiattrMinStackSize) stack_bytes = std::max(stack_bytes, second);
    if (sized && tag == kEiattrRegcount)
      resources.registers = std::max(resources.registers, second);
    section = bytes_from(section, 4U + (sized ? record_at<std::uint16_t>(section, 2) : 0U));
  }
}

/// The local memory that the PTX declares, as in `.local .align 4 .b8 __local_depot0[28];`.
std::uint32_t declared_local_bytes(std::string_view ptx) {
  std::uint32_t total = 0;
  for (std::size_t at = ptx.find(".local .align"); at != std::string_view::npos;
       at = ptx.find(".local .align", at + 1)) {
    const std::string_view size = bytes_from(bytes_from(ptx, ptx.find('[', at)), 1);
    std::uint32_t bytes = 0;
    std::from_chars(size.data(), size.data() + size.size(), bytes);
    total += (bytes + 15) / 16 * 16;
  }
  return total;
}

}  // namespace

std::optional<Resources> resources_of(const Image& image) {
  const std::string_view cubin = image.binary;
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  if (header.e_machine != EM_CUDA) return std::nullopt;
  const auto section_at = [&](std::size_t i) {
    return record_at<Elf64_Shdr>(cubin, header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const std::string_view names = bytes_from(cubin, section_at(header.e_shstrndx).sh_offset);

  Resources resources;
  std::uint32_t stack_bytes = 0;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr section = section_at(i);
    const std::string_view name = bytes_from(names, section.sh_name);
    if (name.starts_with(".nv.shared." + image.name)) resources.shared_bytes = section.sh_size;
    if (name.starts_with(".nv.info")) {
      read_attributes(bytes_from(cubin, section.sh_offset).substr(0, section.sh_size), resources,
                      stack_bytes);
    }
  }
  resources.array_bytes = std::min(stack_bytes, declared_local_bytes(image.ptx));
  resources.spilled_bytes = stack_bytes - resources.array_bytes;

  // Registers are given out eight at a time, to four warps at a time.
  const std::uint32_t allocated = std::max(8U, (resources.registers + 7) / 8 * 8);
  resources.max_threads =
      std::min(resources.max_threads, kRegistersPerBlock / allocated / 128 * 128);
  return resources;
}

}  // namespace kgen::runtime
