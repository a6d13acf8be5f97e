#pragma once

#include "runtime/launch/launcher.hpp"
#include "runtime/user_kernels/source_module.hpp"

namespace kgen::runtime {

/// All that a Context's copies and streams share. Streams know only the DeviceState in it.
struct ContextState : DeviceState {
  ContextState(const Engine& engine, std::shared_ptr<Backend> device, bool check_operands)
      : DeviceState{std::move(device), check_operands},
        launcher(engine, *backend),
        modules(launcher.engine()) {}

  static ContextState& of(const CallScope& scope) noexcept {
    return static_cast<ContextState&>(scope.state());
  }

  Launcher launcher;
  ModuleCache modules;
};

inline Launcher& launcher_of(const CallScope& scope) noexcept {
  return ContextState::of(scope).launcher;
}

}  // namespace kgen::runtime
