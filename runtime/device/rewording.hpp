#pragma once

#include <string>
#include <string_view>

namespace kgen::runtime {

/// One error of NVRTC, GCC or Clang about an expression or preamble, in kgen's terms. It gives the
/// real cause where kgen knows better than the compiler, and never suggests an internal name.
std::string reworded(std::string_view message);

}  // namespace kgen::runtime
