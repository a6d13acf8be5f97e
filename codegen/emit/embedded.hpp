#pragma once

#include <string_view>

namespace kgen::codegen {

/// The text of a file in templates/, such as "kernels/flat.cuh", embedded when the library was
/// built. Its
/// `#pragma once` and `#include "..."` lines are left out, so that files can be concatenated.
std::string_view template_text(std::string_view name);

}  // namespace kgen::codegen
