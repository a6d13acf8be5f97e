#pragma once

#include <memory>

#include "runtime/compiler.hpp"

namespace kgen::runtime {

/// The system's C++ compiler: the one that KGEN_HOST_CXX names, or else the first of c++, g++ and
/// clang++ on the PATH. It makes shared objects for HostModule. Making one runs nothing.
std::unique_ptr<Compiler> make_host_compiler();

}  // namespace kgen::runtime
