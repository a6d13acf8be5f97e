// The prelude is the library in templates/numeric and templates/host. A kernel's source gets only
// the sections that it uses, directly or through other sections, since every line adds compile
// time.
//
//   //: exp                starts a section, and lists the names that it defines, on one or more
//   lines
//   //: exp with Complex   the same, but emitted only if a name after `with` is used as well
//   //: private rescale    a helper in namespace kgen::language, which expressions do not see
//   //: norm(              a common name for a variable: it counts only before the given token
//   //:                    ends the last one; the text around the sections goes with any of them
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "codegen/emit/embedded.hpp"

namespace kgen::codegen {

/// Where the user's code goes. The enclosing namespace, `kgen_language`, holds a using-declaration
/// for each public name that the code mentions. So the code sees none of the library's internals,
/// and its own names hide the library's and CUDA's instead of clashing.
inline constexpr std::string_view kUserNamespace = "kgen_language::user";

/// What must come before `code`: base.cuh, the sections that it needs, and the using-declarations.
/// `facts` are further names for `with` to test. One that starts with KGEN_ is also defined as a
/// macro, if a section depends on it.
std::string render_prelude(std::string_view code, std::span<const std::string_view> facts,
                           SourceForm form);

/// Parses the prelude now, which the process's first `render_prelude` would otherwise do.
void index_prelude();

}  // namespace kgen::codegen
