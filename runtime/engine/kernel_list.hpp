#pragma once

#include <set>
#include <unordered_map>

#include "codegen/plan/kernel_id.hpp"
#include "runtime/engine/request.hpp"

namespace kgen::runtime {

/// The distinct kernels that manifest entries need, in order of first need.
class KernelList {
 public:
  enum class Generals : bool { Without, With };

  struct Kernel {
    codegen::Program program;
    std::string line;                       ///< The first call that needs it, with no sizes.
    bool general;                           ///< It is here only for others to fall back on.
    std::optional<std::size_t> fallback{};  ///< Where its general kernel is, if the list has those.
  };

  explicit KernelList(Generals generals) : generals_(generals) {}

  /// Returns where in the list the entry's own kernels are, at all of its sizes. Throws
  /// InvalidArgument, and then adds none.
  std::set<std::size_t> add(const codegen::ManifestEntry& entry);

  const std::vector<Kernel>& kernels() const noexcept { return kernels_; }

  /// For the kernel at that position. It refers to the list, which must not change meanwhile.
  KernelRequest request(std::size_t position) const;

 private:
  struct Planned {
    codegen::KernelId id;
    std::size_t position;
  };

  std::size_t add_step(const codegen::Step& step, const codegen::ManifestEntry& entry);
  void truncate(std::size_t size);
  std::size_t add_plan(const codegen::Operation& operation, const codegen::Plan& plan,
                       const codegen::ManifestEntry& entry, bool general);
  std::size_t add_program(codegen::Program program, const codegen::ManifestEntry& entry,
                          bool general);

  Generals generals_;
  std::vector<Kernel> kernels_;
  std::unordered_multimap<std::uint64_t, Planned> by_plan_;  // So that a kernel is rendered once.
  std::unordered_map<std::string, std::size_t> by_descriptor_;
};

}  // namespace kgen::runtime
