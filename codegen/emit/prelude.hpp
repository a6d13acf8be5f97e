// The casts and functions in templates/, cut down to what one kernel needs: compile time grows
// with every line, and so does the time that a person takes to read the source.
//
// A prelude file is a head, sections and a tail. A line such as `//: exp` starts a section and
// lists the names that it defines; `//: exp with Complex` starts one that is needed only if a name
// after `with` is too; a bare `//:` starts the tail. A section needs each name in its code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kgen::codegen {

/// base.cuh, then the sections that define the given names and all that those need, in order.
/// Names that the prelude does not define are ignored.
std::string render_prelude(const std::vector<std::string_view>& names);

/// Does now the work that the first `render_prelude` of a process otherwise would.
void index_prelude();

}  // namespace kgen::codegen
