// The reader must get to the end of anything, and what it accepts must survive being written.
#include "codegen/manifest/manifest.hpp"

#include <sstream>

#include "kgen/error.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

/// The first few calls that a line stands for must be lines too.
void try_sizes(const kgen::codegen::ManifestEntry& entry) {
  constexpr int kEnough = 16;
  std::vector<std::string> lines;
  try {
    for_each_call(entry, [&](const auto& call, const auto& /*operands*/) {
      lines.push_back(format_manifest_line(call));
      if (lines.size() == kEnough) throw kgen::Error("enough");
    });
  } catch (const kgen::Error&) {
    // A combination may be refused.
  }
  for (const std::string& line : lines)
    kgen::fuzz::require(kgen::codegen::parse_manifest_line(line).sizes.empty());
}

}  // namespace

void kgen::fuzz::try_input(std::string_view input) {
  std::istringstream stream{std::string(input)};
  codegen::ManifestReader reader(stream, "input");
  while (true) {
    std::optional<codegen::ManifestEntry> entry;
    try {
      entry = reader.next();
    } catch (const Error&) {
      continue;
    }
    if (!entry) return;
    const std::string line = codegen::format_manifest_line(*entry);
    require(codegen::format_manifest_line(codegen::parse_manifest_line(line)) == line);
    if (!entry->sizes.empty()) try_sizes(*entry);
  }
}
