// The prelude is the library in templates/numeric. A kernel's source gets only the sections that
// it uses, directly or through other sections, since every line adds compile time.
//
//   //: exp                starts a section, and lists the names that it defines
//   //: exp with Complex   the same, but emitted only if a name after `with` is used as well
//   //:                    ends the last one; the text around the sections goes with any of them
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/emit/embedded.hpp"

namespace kgen::codegen {

/// base.cuh, then the sections that define the given names and all that those need, in order.
/// Names that the prelude does not define are ignored.
std::string render_prelude(const std::vector<std::string_view>& names,
                           SourceForm form = SourceForm::Full);

/// Parses the prelude now, which the process's first `render_prelude` would otherwise do.
void index_prelude();

}  // namespace kgen::codegen
