#pragma once

#include <string>
#include <string_view>

namespace kgen::codegen {

/// The text of a file in templates/, such as "kernels/flat.cuh", embedded when the library was
/// built. Its
/// `#pragma once` and `#include "..."` lines are left out, so that files can be concatenated.
std::string_view template_text(std::string_view name);

/// Whether source holds the text of the templates that it uses, or only `#include` lines for them.
enum class SourceForm : bool { Full, Brief };

/// The line that stands for a template in the brief form.
inline std::string include_line(std::string_view name) {
  return "#include \"templates/" + std::string(name) + "\"\n";
}

}  // namespace kgen::codegen
