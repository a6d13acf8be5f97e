// The multi-tensor family: one launch for many flat calls of one operation.
#pragma once

#include <string>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Calls that share a launch. Each brings a set of arguments: its pointers and its geometry.
class TensorGroup {
 public:
  /// Calls can share a launch if their keys are equal: they have the same variant and scalars.
  /// False for a call that cannot be grouped, such as one that is not flat.
  static bool make_key(const Call& call, const Plan& plan, std::string& key);

  /// Starts empty, so `add` the first call too. Its operands must outlive the group.
  TensorGroup(const Call& first, const Plan& plan);

  /// The first call. Alone in a group it needs the same kernel, so it is what a manifest records.
  const Call& first() const noexcept { return first_; }
  bool is_full() const noexcept { return size_ == capacity_; }

  void add(const Plan& plan);

  /// The plan's `work` counts blocks.
  Plan finish() const;

 private:
  Call first_;
  Variant variant_;
  std::vector<Field> set_fields_;    // The pointers and the geometry of one call.
  std::vector<std::uint64_t> sets_;  // The argument words of all the calls, and then zeros.
  std::size_t set_words_ = 0;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
  std::uint64_t blocks_ = 0;
};

}  // namespace kgen::codegen
