// The reader must get to the end of anything, and what it accepts must survive being written.
#include "codegen/manifest/manifest.hpp"

#include <sstream>

#include "kgen/error.hpp"
#include "tests/fuzz/fuzz.hpp"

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
  }
}
