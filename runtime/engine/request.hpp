// What the engine is asked, and what it answers.
#pragma once

#include <functional>
#include <memory>

#include "codegen/manifest/manifest.hpp"
#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// A program that a call needs.
struct KernelRequest {
  codegen::Program program;
  /// The call's manifest line, for records, entries and messages. Only a miss asks for it.
  std::function<std::string()> line;
  /// The general kernel that the call could fall back on. May be empty.
  std::function<codegen::Program()> general{};
};

/// The step must outlive the request. Throws InvalidArgument if a built-in refuses the dtypes.
KernelRequest request_for(const codegen::Step& step);

/// Throws InvalidArgument if the text holds a NUL.
KernelRequest request_for(const codegen::UserSource& source);

enum class Origin : std::uint8_t { Memory, Bundle, Disk, Remote, Compiled };

/// "memory", "bundle", "disk", "remote" or "compiled".
std::string_view name_of(Origin origin);

struct KernelLookup {
  std::shared_ptr<const Image> image;
  Origin origin;
  bool general = false;  ///< It is the request's general kernel, and needs the general plan.
};

}  // namespace kgen::runtime
