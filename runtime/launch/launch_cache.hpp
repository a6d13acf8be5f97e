// How a call that was planned once is launched again without planning. Nothing here allocates.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "codegen/kernels/family.hpp"
#include "codegen/plan/kernel_id.hpp"
#include "runtime/device/backend.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::runtime {

/// A generated kernel, loaded in one context. Immutable but for its slot.
struct Kernel {
  codegen::KernelId id;
  std::shared_ptr<Code> code{};
  Code::Function function{};
  ContextEpoch epoch = kNoEpoch;
  bool dependent_launch = false;
  bool has_clusters = false;
  bool general = false;           ///< The code is a fallback for the kernel that `id` names.
  codegen::CheckReport report{};  ///< The flag is null unless the operation can fail.
  TableSlot slot{};
};

/// Calls past these sizes are rare and slow anyway, so they are planned every time.
inline constexpr std::size_t kMaxCachedOperands = 32;
inline constexpr std::size_t kMaxCachedWords = 160;

using CachedWords = FixedVector<std::uint64_t, kMaxCachedWords>;

/// A finished launch, and the conditions under which it holds for other pointers and scalars.
class CachedLaunch {
 public:
  static bool can_hold(codegen::Operands operands, const codegen::Plan& plan) noexcept {
    return operands.size() <= kMaxCachedOperands &&
           plan.arguments.words().size() <= kMaxCachedWords;
  }

  /// The call is valid, and takes this one launch and no temporary.
  void assign(const codegen::Call& call, const codegen::Plan& plan,
              const codegen::LaunchConfig& config) noexcept;

  /// Also accepts each input at the very address of an output that has the same layout.
  void allow_in_place(const codegen::Call& call) noexcept;

  /// The kernel's arguments, with the operands that `assign` was given.
  const CachedWords& arguments() const noexcept { return arguments_; }
  const codegen::LaunchConfig& config() const noexcept { return config_; }

  /// Whether a copy of the arguments, with other operands written in, is as good as a new plan:
  /// each pointer is aligned as before, and meets an output only as it did before.
  bool accepts(const std::uint64_t* arguments) const noexcept;

 private:
  struct Footprint {
    std::uint64_t address;
    std::uint64_t low;  // From the address to the first byte reached, modulo 2^64.
    std::uint64_t bytes;
    std::uint32_t word;      // Where the address lies in the arguments.
    std::uint32_t in_place;  // For an output, a bit for each view that may share its address.
  };

  FixedVector<Footprint, kMaxCachedOperands> views_;
  std::size_t first_output_ = 0;
  codegen::LaunchConfig config_{};
  CachedWords arguments_;
};

/// All of a call's operands but their addresses and values.
class Signature {
 public:
  Signature(const codegen::Operation& operation, codegen::Operands operands) noexcept;

  /// False if the call is too large to have one.
  bool complete() const noexcept { return !words_.empty(); }
  std::uint64_t hash() const noexcept { return hash_; }
  const CachedWords& words() const noexcept { return words_; }

 private:
  CachedWords words_;
  std::uint64_t hash_ = 0;
};

/// The launches of recent calls, by signature. The caller locks.
class LaunchCache {
 public:
  struct Entry {
    std::shared_ptr<Kernel> kernel;  // Null if the entry is empty.
    std::optional<Elementwise> operation;
    CachedWords signature;
    CachedLaunch launch;
  };

  const Entry* find(const codegen::Operation& operation, const Signature& signature) const noexcept;

  /// The entry for a signature, in place of an older one. The caller sets its launch.
  Entry& insert(const codegen::Operation& operation, const Signature& signature,
                const std::shared_ptr<Kernel>& kernel);

  /// Drops the entries that use kernels which have been evicted.
  void forget_evicted() noexcept;

 private:
  // Set-associative, with room for the distinct calls of a large model's step.
  static constexpr std::size_t kSets = 64;
  static constexpr std::size_t kWays = 4;

  struct Set {
    std::array<std::uint64_t, kWays> hashes{};
    std::size_t next_victim = 0;
  };

  std::array<Set, kSets> sets_{};
  std::array<Entry, kSets * kWays> entries_;
};

}  // namespace kgen::runtime
