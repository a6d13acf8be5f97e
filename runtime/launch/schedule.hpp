#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/kernels/multi_tensor.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "runtime/stream/stream.hpp"

namespace kgen::runtime {

/// Collects the launches of calls and loads all their kernels before any runs, so that a failure
/// leaves nothing half written.
class Schedule final : private codegen::MultiSteps {
 public:
  enum class Purpose : std::uint8_t {
    Run,
    Load,  ///< Nothing will be launched, so operands and temporaries need no memory behind them.
  };

  struct Step {
    Launcher::Ready ready;
    std::vector<std::uint64_t> arguments;
  };

  Schedule(const CallScope& scope, Purpose purpose) noexcept
      : scope_(scope), purpose_(purpose), temporaries_(scope) {}

  void add(const codegen::Operation& operation, codegen::Operands operands);
  void add_many(const codegen::Operation& operation, std::span<const codegen::Operands> sets);

  const std::vector<Step>& steps() const noexcept { return steps_; }
  void launch();

 private:
  void* temporary(std::size_t bytes) override;
  void launch(const codegen::Operation& operation, codegen::Operands operands) override;
  void launch_group(const codegen::Operation& operation, codegen::Operands first,
                    const codegen::Plan& plan) override;

  const CallScope& scope_;
  Purpose purpose_;
  const codegen::Operation* operation_ = nullptr;
  bool group_unavailable_ = false;
  Temporaries temporaries_;
  std::vector<Step> steps_;
};

/// A made-up, aligned address for the operand or temporary with that number, far from all others.
void* nowhere(std::size_t number) noexcept;

/// With such addresses for null ones, so that a layout can be planned before its memory exists.
codegen::BoundOperands placed(codegen::Operands operands);

}  // namespace kgen::runtime
