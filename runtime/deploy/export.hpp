// From a call's schedule to launches that need no kgen.
#pragma once

#include <span>

#include "kgen/exported_call.hpp"
#include "runtime/engine/store/kernel_store.hpp"

namespace kgen::runtime {

/// What an ExportedCall holds.
struct Export {
  Target target = Target::host();
  std::vector<ExportedArray> arrays;
  std::vector<ExportedCubin> cubins;
  std::vector<ExportedLaunch> launches;
  std::size_t scratch_bytes = 0;
  std::optional<std::size_t> check_offset;
};

Export export_call(KernelStore& store, const codegen::Operation& operation,
                   codegen::Operands operands, const ExportOptions& options);
Export export_many(KernelStore& store, const codegen::Operation& operation,
                   std::span<const OperandSet> sets, const ExportOptions& options);

}  // namespace kgen::runtime
