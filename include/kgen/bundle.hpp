// Compiling calls ahead of time, from code. Nothing here needs a GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kgen/elementwise.hpp"
#include "kgen/engine.hpp"
#include "kgen/export.h"
#include "kgen/list.hpp"
#include "kgen/operand.hpp"

namespace kgen {

namespace cache {
class Bundle;
}

struct OperandSet;

/// The manifest line that asks for a call's kernels, with no newline after it. If an input overlaps
/// an output, it is a line for each launch. A pointer counts only for its alignment and overlaps,
/// and a null one is taken to be aligned and apart. Throws InvalidArgument as the call itself
/// would.
KGEN_API std::string manifest_line(const Elementwise& operation, List<Input> inputs,
                                   List<View> outputs);

/// The same for a multi-tensor call: the lines of each tensor, less repeats.
KGEN_API std::string manifest_lines(const Elementwise& operation, List<OperandSet> sets);

/// Compiled kernels in memory, in the format of `kgen warm --bundle`. Immutable and cheap to copy.
class KGEN_API Bundle {
 public:
  /// Compiles the kernels of manifest lines, and their general kernels, for each of `arches`, such
  /// as "sm_90". An item may hold several lines. It goes through the engine's caches, on up to four
  /// threads, and compiles even where the engine denies that. Throws InvalidArgument or
  /// CompileError with the number of a bad line, or Unavailable.
  static Bundle build(const Engine& engine, const std::vector<std::string>& lines,
                      const std::vector<std::string>& arches);

  /// Checks all of the bytes, and throws InvalidArgument unless they are one whole, intact bundle.
  static Bundle copy_of(const void* bytes, std::size_t size);

  /// The same without a copy, for bytes that outlive the engines that use them and do not change.
  static Bundle view_of(const void* bytes, std::size_t size);

  std::span<const std::byte> bytes() const noexcept;

  /// The manifest that it was built from, which `build` takes.
  std::string manifest() const;

  /// Writes the whole file or nothing. Throws InvalidArgument rather than replace a file that is
  /// not a bundle, or one with kernels by one with none.
  void save(const std::string& path) const;

 private:
  friend class Context;
  friend class Engine;
  explicit Bundle(std::shared_ptr<const cache::Bundle> contents) noexcept
      : contents_(std::move(contents)) {}

  std::shared_ptr<const cache::Bundle> contents_;
};

}  // namespace kgen
