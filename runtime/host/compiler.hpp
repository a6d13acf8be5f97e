#pragma once

#include <memory>
#include <string>

#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// The system's C++ compiler: the one that KGEN_HOST_CXX names, or else the first of c++, g++ and
/// clang++ on the PATH. It makes shared objects for HostModule. Constructing it runs no program.
std::unique_ptr<Compiler> make_host_compiler();

/// That compiler's path, given the value of KGEN_HOST_CXX. Empty if there is none.
std::string find_host_compiler(const std::string& chosen);

}  // namespace kgen::runtime
