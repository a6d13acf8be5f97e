#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/emit/program.hpp"
#include "codegen/manifest/manifest.hpp"
#include "codegen/plan/kernel_id.hpp"
#include "runtime/engine/engine_core.hpp"

namespace kgen::runtime {

/// The program for a caller's own source. Throws InvalidArgument if the text holds a NUL.
codegen::Program program_of(const codegen::UserSource& source);

/// The distinct kernels that manifest entries need, in order of first need.
class KernelList {
 public:
  enum class Generals : bool { Without, With };

  struct Kernel {
    codegen::Program program;
    std::string line;                       ///< The first call that needs it.
    bool general;                           ///< It is here only to stand in for others.
    std::optional<std::size_t> stand_in{};  ///< Where its general kernel is, if the list has those.

    /// Refers to this kernel, which must outlive it.
    KernelRequest request() const {
      return {program, [this] { return line; }};
    }
  };

  /// The general kernels include those of the copies that staging an overlap needs.
  explicit KernelList(Generals generals) : generals_(generals) {}

  /// Returns where in the list the entry's own kernels are. Throws InvalidArgument.
  std::vector<std::size_t> add(const codegen::ManifestEntry& entry);

  const std::vector<Kernel>& kernels() const noexcept { return kernels_; }

 private:
  class Collector;

  struct Planned {
    codegen::KernelId id;
    std::size_t position;
  };

  std::size_t add_plan(const codegen::Operation& operation, const codegen::Plan& plan,
                       const codegen::ManifestEntry& entry, bool general);
  std::size_t add_program(codegen::Program program, const codegen::ManifestEntry& entry,
                          bool general);
  /// Returns where the general kernel of the launch itself is.
  std::size_t add_generals(const codegen::Operation& operation, codegen::Operands operands,
                           const codegen::ManifestEntry& entry);

  Generals generals_;
  std::vector<Kernel> kernels_;
  std::unordered_multimap<std::uint64_t, Planned> by_plan_;  // Spares a known kernel its rendering.
  std::unordered_map<std::string, std::size_t> by_descriptor_;
};

}  // namespace kgen::runtime
