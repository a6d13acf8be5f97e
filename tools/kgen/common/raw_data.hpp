// The files of raw bytes that `--load` reads and `--save` writes. Failures throw InvalidArgument.
#pragma once

#include <cstddef>
#include <string>

#include "codegen/manifest/call_spec.hpp"

namespace kgen::cli {

/// Reads an operand's storage, of `needed` bytes, from a file or a pipe. A dense array's file must
/// have just that size, since any other means a wrong dtype or shape. Another view may be part of
/// something larger.
std::string load_storage(const codegen::OperandSpec& operand, std::size_t needed,
                         const std::string& path);

/// Refuses a path whose name promises another format, or whose file `--save` cannot have written.
void check_save_path(const std::string& path);

}  // namespace kgen::cli
