// Manifest lines, and bundles in memory.
#include "runtime/c_api/operands.hpp"

namespace kgen::c_api {

extern "C" {

KGEN_API kgen_error* kgen_manifest_line(const kgen_operation* operation, const kgen_operand* inputs,
                                        size_t input_count, const kgen_operand* outputs,
                                        size_t output_count, char** text) {
  return guarded([&] {
    *required(text, "text") = nullptr;
    const Inputs<kFewOperands> in(inputs, input_count, "inputs");
    const Views<kFewOperands> out(outputs, output_count, "outputs");
    *text = new_text(manifest_line(unwrap(operation, "operation"), in.list(), out.list()));
  });
}

KGEN_API kgen_error* kgen_manifest_lines(const kgen_operation* operation,
                                         const kgen_operand* inputs, size_t input_count,
                                         const kgen_operand* outputs, size_t output_count,
                                         size_t set_count, char** text) {
  return guarded([&] {
    *required(text, "text") = nullptr;
    *text =
        new_text(manifest_lines(unwrap(operation, "operation"),
                                to_sets(inputs, input_count, outputs, output_count, set_count)));
  });
}

KGEN_API kgen_error* kgen_bundle_build(const kgen_engine* engine, const char* const* lines,
                                       size_t line_count, const char* arches,
                                       kgen_bundle** bundle) {
  return create(bundle, "bundle", [&] {
    return Bundle::build(unwrap(engine, "engine"), strings_of(lines, line_count, "lines"),
                         {std::string(required(arches, "arches"))});
  });
}

KGEN_API kgen_error* kgen_bundle_open(const void* bytes, size_t size, uint32_t flags,
                                      kgen_bundle** bundle) {
  return create(bundle, "bundle", [&] {
    check_flags(flags, KGEN_NO_COPY);
    return flags == KGEN_NO_COPY ? Bundle::view_of(bytes, size) : Bundle::copy_of(bytes, size);
  });
}

KGEN_API const void* kgen_bundle_data(const kgen_bundle* bundle) {
  return bundle != nullptr ? bundle->value.bytes().data() : nullptr;
}

KGEN_API size_t kgen_bundle_size(const kgen_bundle* bundle) {
  return bundle != nullptr ? bundle->value.bytes().size() : 0;
}

KGEN_API kgen_error* kgen_bundle_save(const kgen_bundle* bundle, const char* path) {
  return guarded([&] { unwrap(bundle, "bundle").save(required(path, "path")); });
}

KGEN_API void kgen_bundle_free(kgen_bundle* bundle) {
  delete bundle;
}

KGEN_API kgen_error* kgen_engine_add_bundle(const kgen_engine* engine, const kgen_bundle* bundle) {
  return guarded([&] { unwrap(engine, "engine").add_bundle(unwrap(bundle, "bundle")); });
}

KGEN_API kgen_error* kgen_context_preload_bundle(const kgen_context* context,
                                                 const kgen_bundle* bundle) {
  return guarded([&] { unwrap(context, "context").preload_bundle(unwrap(bundle, "bundle")); });
}

}  // extern "C"
}  // namespace kgen::c_api
