#pragma once

#include <string>
#include <string_view>

#include "codegen/emit/program.hpp"
#include "runtime/device/target.hpp"

namespace kgen::runtime {

/// A compiled program.
struct Image {
  std::string name;  ///< The kernel's symbol; empty for a user's source.
  /// What the code was built for, which is older than the GPU if the compiler is.
  Target target = Target::host();
  std::string compiler;  ///< For people, such as "NVRTC 13.0.88".
  std::string ptx;       ///< Empty for the host.
  /// A cubin, or a shared object for the host. Empty if only the PTX suits the GPU.
  std::string binary;
  /// The assembler's report on registers and spills, for people. Empty for the host.
  std::string resources{};
};

/// NVRTC or the host's C++ compiler. Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// This compiler or, if its code could not run on that target here, another that is installed.
  virtual Compiler& best_for(Target /*target*/) { return *this; }

  /// One line that identifies this build of the compiler, wherever it is installed; empty if there
  /// is none. Every disk hit needs it, so it must not load or run the compiler.
  virtual std::string identity() const = 0;

  /// One line with the options that affect the generated code, whatever the compiler's version.
  virtual std::string options(const codegen::Program& program) const = 0;

  /// Throws CompileError if the source is at fault, Unavailable if the compiler is missing or does
  /// not know the target, and OutOfMemory.
  virtual Image compile(const codegen::Program& program, Target target) = 0;
};

/// Throws a CompileError made from the log of NVRTC, GCC or Clang, which quotes the lines of the
/// expression, preamble or source that are at fault and leaves generated text out.
[[noreturn]] void throw_compile_error(const codegen::Program& program, std::string_view log);

}  // namespace kgen::runtime
