#include "codegen/emit/embedded.hpp"

#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the build decides how many there are.
constexpr EmbeddedFile kEmbeddedFiles[] = {
#include "templates.inc"
};

}  // namespace

std::string_view template_text(std::string_view name) {
  for (const EmbeddedFile& file : kEmbeddedFiles) {
    if (file.name == name) return file.text;
  }
  fail<Error>("this build of kgen has no template named '{}'", name);
}

}  // namespace kgen::codegen
