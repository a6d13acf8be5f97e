#include "kgen/exported_call.hpp"

#include "runtime/deploy/export_files.hpp"
#include "runtime/engine/engine_core.hpp"

namespace kgen {

ExportedCall::ExportedCall(const Engine& engine, const Elementwise& operation, List<Input> inputs,
                           List<View> outputs, const ExportOptions& options)
    : export_(std::make_shared<runtime::Export>(export_call(*runtime::EngineCore::of(engine),
                                                            codegen::Operation::of(operation),
                                                            {inputs, outputs}, options))) {}

ExportedCall::ExportedCall(const Engine& engine, const Elementwise& operation,
                           List<OperandSet> sets, const ExportOptions& options)
    : export_(std::make_shared<runtime::Export>(export_many(
          *runtime::EngineCore::of(engine), codegen::Operation::of(operation), sets, options))) {}

const std::vector<ExportedArray>& ExportedCall::arrays() const noexcept {
  return export_->arrays;
}

const std::vector<ExportedCubin>& ExportedCall::cubins() const noexcept {
  return export_->cubins;
}

const std::vector<ExportedLaunch>& ExportedCall::launches() const noexcept {
  return export_->launches;
}

std::size_t ExportedCall::scratch_bytes() const noexcept {
  return export_->scratch_bytes;
}

std::optional<std::size_t> ExportedCall::check_offset() const noexcept {
  return export_->check_offset;
}

std::string ExportedCall::json() const {
  return launch_json(*export_);
}

void ExportedCall::save(const std::string& folder) const {
  save_export(*export_, folder);
}

}  // namespace kgen
