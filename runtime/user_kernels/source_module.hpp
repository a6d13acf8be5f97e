#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device/backend.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "runtime/user_kernels/ptx_entries.hpp"

namespace kgen::runtime {

class CallScope;

/// A user's CUDA source, loaded in one context. Only `residence` ever changes.
class SourceModule {
 public:
  struct Function {
    std::string name;
    PtxEntry entry;
    Code::Function loaded;
  };

  SourceModule(const CallScope& scope, std::string_view source, bool fast_math, const Image& image);

  const std::string& source() const noexcept { return source_; }
  bool fast_math() const noexcept { return fast_math_; }
  const std::vector<Function>& functions() const noexcept { return functions_; }

  /// Whether it was loaded by that context in its current epoch, and so can be launched there.
  bool serves(const CallScope& scope) const noexcept;

  /// By its name or its symbol. Null if there is none.
  const Function* find(std::string_view name) const noexcept;

  /// Throws InvalidArgument, listing the functions, if there is none.
  const Function& get(std::string_view name) const;

  void launch(const CallScope& scope, const Function& function, const Grid& grid,
              List<Argument> arguments) const;

  Residence residence;

 private:
  std::shared_ptr<Backend> backend_;
  ContextEpoch epoch_;
  std::string source_;
  bool fast_math_;
  std::shared_ptr<Code> code_;
  std::vector<Function> functions_;
};

}  // namespace kgen::runtime
