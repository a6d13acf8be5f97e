// Kernels for someone else's runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kgen/context.hpp"
#include "kgen/export.h"

namespace kgen {

namespace runtime {
struct Export;
}

struct ExportOptions {
  /// One GPU architecture, such as "sm_90".
  std::string arch;
  /// Affects only the grids and blocks, and so the speed.
  int multiprocessors = 128;
  /// Exports the general kernel: slower, but a pointer need only be aligned to its element.
  bool general = false;
  /// What to call the operands, inputs first. By default they have an expression's own names, or
  /// in0, in1 and out0. In a multi-tensor call, an array's name ends in its set's number: x[3].
  std::vector<std::string> names{};
};

/// An array, and what its memory must be like. Unless it says otherwise here, no array that is
/// written may share a byte with another.
struct ExportedArray {
  std::string name;
  bool is_output = false;
  std::string view;      ///< Such as "f32[4,8]:[1,4]".
  std::int64_t low = 0;  ///< It lies within the bytes [low, high), counted from its first element.
  std::int64_t high = 0;
  std::size_t alignment = 1;  ///< The first element's address modulo this must be `remainder`.
  std::size_t remainder = 0;
  std::vector<std::string> may_equal{};  ///< Outputs that may have this input's very address.
  bool may_overlap = false;              ///< It is copied first, so it may overlap any output.
};

struct ExportedCubin {
  std::string name;  ///< Of its file, such as "0.cubin".
  std::string bytes;
};

struct ExportedLaunch {
  /// At byte `at` of the arguments goes the address of the operand's first element, plus `add`.
  /// The operand "kgen_scratch" is the scratch memory.
  struct Pointer {
    std::string operand;
    std::size_t at;
    std::int64_t add;
  };

  /// The scalar's value lies at byte `at` of the arguments, and may be changed.
  struct Value {
    std::string operand;
    std::size_t at;
    std::size_t bytes;
  };

  std::size_t cubin = 0;  ///< Its position among the cubins.
  std::string symbol;
  Grid grid;
  std::vector<std::byte> arguments;  ///< The kernel's one parameter, with zeros for the pointers.
  std::vector<Pointer> pointers;
  std::vector<Value> scalars;
};

/// A call as cubins and launches that need nothing of kgen's: launching them in order on one stream
/// does the call. Shapes and strides are fixed. Immutable and cheap to copy.
class KGEN_API ExportedCall {
 public:
  static constexpr std::size_t kScratchAlignment = 256;

  /// Compiles through the engine's caches, with no GPU. A pointer counts only for its alignment and
  /// overlaps, and may be null. Throws InvalidArgument, CompileError or Unavailable.
  ExportedCall(const Engine& engine, const Elementwise& operation, List<Input> inputs,
               List<View> outputs, const ExportOptions& options);

  /// The same for a multi-tensor call, whose sets must all have the same scalars.
  ExportedCall(const Engine& engine, const Elementwise& operation, List<OperandSet> sets,
               const ExportOptions& options);

  const std::vector<ExportedArray>& arrays() const noexcept;
  const std::vector<ExportedCubin>& cubins() const noexcept;
  const std::vector<ExportedLaunch>& launches() const noexcept;

  /// Device memory that the launches need until they end. It need not be initialised.
  std::size_t scratch_bytes() const noexcept;

  /// If the operation can fail, where in the scratch memory a 32-bit word lies that is then made
  /// non-zero. Zero it before the launches and read it after.
  std::optional<std::size_t> check_offset() const noexcept;

  /// The text of launch.json, which has all of the above but the cubins' bytes.
  std::string json() const;

  /// Writes launch.json and the cubins. Throws InvalidArgument, and changes nothing, unless the
  /// folder is new, is empty or holds only an earlier export.
  void save(const std::string& folder) const;

 private:
  std::shared_ptr<const runtime::Export> export_;
};

}  // namespace kgen
