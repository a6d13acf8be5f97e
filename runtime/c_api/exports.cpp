// Kernels for another runtime.
#include "runtime/c_api/operands.hpp"

namespace kgen::c_api {
namespace {

const ExportedLaunch& launch_at(const kgen_export* exported, std::size_t index) {
  const std::vector<ExportedLaunch>& launches = unwrap(exported, "exported").launches();
  if (index >= launches.size())
    fail("there is no launch {}; the export has {}", index, launches.size());
  return launches[index];
}

}  // namespace

extern "C" {

KGEN_API kgen_error* kgen_export_create(const kgen_engine* engine, const kgen_operation* operation,
                                        const kgen_operand* inputs, size_t input_count,
                                        const kgen_operand* outputs, size_t output_count,
                                        const char* arch, const kgen_export_options* options,
                                        kgen_export** exported) {
  return create(exported, "exported", [&] {
    const kgen_export_options given = options_or_defaults(options);
    check_flags(given.flags, KGEN_EXPORT_GENERAL);
    ExportOptions chosen{.arch = required(arch, "arch"), .general = given.flags != 0};
    if (given.multiprocessors != 0) chosen.multiprocessors = given.multiprocessors;
    const Engine& compiling = unwrap(engine, "engine");
    const Elementwise& applied = unwrap(operation, "operation");
    if (given.set_count != 0) {
      return ExportedCall(compiling, applied,
                          to_sets(inputs, input_count, outputs, output_count, given.set_count),
                          chosen);
    }
    const Inputs<kFewOperands> in(inputs, input_count, "inputs");
    const Views<kFewOperands> out(outputs, output_count, "outputs");
    return ExportedCall(compiling, applied, in.list(), out.list(), chosen);
  });
}

KGEN_API void kgen_export_free(kgen_export* exported) {
  delete exported;
}

KGEN_API const char* kgen_export_json(const kgen_export* exported) {
  return exported != nullptr ? exported->json.c_str() : "";
}

KGEN_API kgen_error* kgen_export_save(const kgen_export* exported, const char* folder) {
  return guarded([&] { unwrap(exported, "exported").save(required(folder, "folder")); });
}

KGEN_API size_t kgen_export_scratch_bytes(const kgen_export* exported) {
  return exported != nullptr ? exported->value.scratch_bytes() : 0;
}

KGEN_API int64_t kgen_export_check_offset(const kgen_export* exported) {
  const auto offset = exported != nullptr ? exported->value.check_offset() : std::nullopt;
  return offset ? static_cast<std::int64_t>(*offset) : -1;
}

KGEN_API size_t kgen_export_launch_count(const kgen_export* exported) {
  return exported != nullptr ? exported->value.launches().size() : 0;
}

KGEN_API kgen_error* kgen_export_launch(const kgen_export* exported, size_t index,
                                        kgen_exported_launch* launch) {
  return guarded([&] {
    const ExportedLaunch& found = launch_at(exported, index);
    const std::string& cubin = exported->value.cubins()[found.cubin].bytes;
    const auto& [blocks, threads, shared_bytes] = found.grid;
    write_result(
        launch,
        {.size = 0,
         .patch_count = static_cast<std::uint32_t>(found.pointers.size() + found.scalars.size()),
         .symbol = found.symbol.c_str(),
         .cubin = cubin.data(),
         .cubin_bytes = cubin.size(),
         .arguments = found.arguments.data(),
         .argument_bytes = found.arguments.size(),
         .blocks = {blocks.x, blocks.y, blocks.z},
         .threads = {threads.x, threads.y, threads.z},
         .shared_bytes = shared_bytes},
        "launch");
  });
}

KGEN_API kgen_error* kgen_export_patch(const kgen_export* exported, size_t launch, size_t index,
                                       kgen_exported_patch* patch) {
  return guarded([&] {
    const ExportedLaunch& found = launch_at(exported, launch);
    if (index < found.pointers.size()) {
      const auto& [operand, at, add] = found.pointers[index];
      write_result(patch, {0, KGEN_OPERAND_VIEW, operand.c_str(), at, sizeof(void*), add}, "patch");
    } else if (index - found.pointers.size() < found.scalars.size()) {
      const auto& [operand, at, bytes] = found.scalars[index - found.pointers.size()];
      write_result(patch, {0, KGEN_OPERAND_SCALAR, operand.c_str(), at, bytes, 0}, "patch");
    } else {
      fail("launch {} has no patch {}", launch, index);
    }
  });
}

}  // extern "C"
}  // namespace kgen::c_api
