// Kernels from a user's CUDA source.
#include "runtime/c_api/operands.hpp"

namespace kgen::c_api {
namespace {

/// CUDA's limit on a kernel's parameters in bytes, which also bounds their number.
constexpr std::size_t kMaxKernelArguments = 32764;

Grid grid_of(const kgen_grid& grid) {
  return {{grid.blocks[0], grid.blocks[1], grid.blocks[2]},
          {grid.threads[0], grid.threads[1], grid.threads[2]},
          grid.shared_bytes};
}

}  // namespace

extern "C" {

KGEN_API kgen_error* kgen_module_create(const kgen_context* context, const char* source,
                                        uint32_t flags, kgen_module** module) {
  return create(module, "module", [&] {
    check_flags(flags, KGEN_FAST_MATH);
    return unwrap(context, "context").compile(required(source, "source"), flags == KGEN_FAST_MATH);
  });
}

KGEN_API const char* kgen_module_function(const kgen_module* module, size_t index) {
  if (module == nullptr || index >= module->functions.size()) return nullptr;
  return module->functions[index].c_str();
}

KGEN_API void kgen_module_free(kgen_module* module) {
  delete module;
}

KGEN_API kgen_error* kgen_launch(const kgen_context* context, const kgen_module* module,
                                 const char* function, const kgen_grid* grid,
                                 const kgen_operand* arguments, size_t argument_count) {
  return guarded([&] {
    const Converted<Argument, to_argument, kMaxOperands, kMaxKernelArguments> converted(
        arguments, argument_count, "arguments");
    unwrap(context, "context")
        .launch(unwrap(module, "module"), required(function, "function"),
                grid_of(versioned(grid, "grid")), converted.list());
  });
}

}  // extern "C"
}  // namespace kgen::c_api
