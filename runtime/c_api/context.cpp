// Contexts and their memory.
#include "runtime/c_api/boundary.hpp"

namespace kgen::c_api {
namespace {

ContextOptions context_options_of(const kgen_context_options& given) {
  check_flags(given.flags, KGEN_ADOPT_STREAM | KGEN_CHECKED | KGEN_NO_DEPENDENT_LAUNCH);
  ContextOptions options;
  options.native_context = given.native_context;
  // A non-null stream is adopted even without the flag: ignoring it would be a silent race.
  if ((given.flags & KGEN_ADOPT_STREAM) != 0 || given.native_stream != nullptr) {
    options.native_stream = given.native_stream;
  }
  options.checked = (given.flags & KGEN_CHECKED) != 0;
  options.dependent_launch = (given.flags & KGEN_NO_DEPENDENT_LAUNCH) == 0;
  return options;
}

}  // namespace

extern "C" {

KGEN_API kgen_error* kgen_gpu_count(int32_t* count) {
  return guarded([&] { *required(count, "count") = static_cast<std::int32_t>(gpus().size()); });
}

KGEN_API kgen_error* kgen_context_create(const kgen_engine* engine, int32_t device,
                                         const kgen_context_options* options,
                                         kgen_context** context) {
  return create(context, "context", [&] {
    return Context(unwrap(engine, "engine"), device_of(device),
                   context_options_of(options_or_defaults(options)));
  });
}

KGEN_API kgen_error* kgen_context_on(const kgen_context* context, void* native_stream,
                                     kgen_context** sibling) {
  return create(sibling, "sibling", [&] { return unwrap(context, "context").on(native_stream); });
}

KGEN_API kgen_error* kgen_context_with_new_stream(const kgen_context* context,
                                                  kgen_context** sibling) {
  return create(sibling, "sibling", [&] { return unwrap(context, "context").with_new_stream(); });
}

KGEN_API void kgen_context_free(kgen_context* context) {
  delete context;
}

KGEN_API kgen_error* kgen_context_describe(const kgen_context* context, kgen_context_info* info) {
  return guarded([&] {
    const Context& self = unwrap(context, "context");
    kgen_context_info found{};
    found.device = number_of(self.device());
    found.architecture = self.properties().architecture;
    found.multiprocessors = self.properties().multiprocessors;
    found.native_context = self.native_context();
    found.native_stream = self.native_stream();
    write_result(info, found, "info");
  });
}

KGEN_API kgen_error* kgen_context_preload(const kgen_context* context, const char* path) {
  return guarded([&] { unwrap(context, "context").preload(required(path, "path")); });
}

KGEN_API kgen_error* kgen_context_wait(const kgen_context* context, const kgen_context* other) {
  return guarded([&] { unwrap(context, "context").wait(unwrap(other, "other").record_event()); });
}

KGEN_API kgen_error* kgen_synchronize(const kgen_context* context) {
  return guarded([&] { unwrap(context, "context").synchronize(); });
}

KGEN_API kgen_error* kgen_buffer_create(const kgen_context* context, size_t bytes, int32_t memory,
                                        kgen_buffer** buffer) {
  return create(buffer, "buffer", [&] {
    const Context& self = unwrap(context, "context");
    if (memory == KGEN_MEMORY_DEFAULT) return self.allocate(bytes);
    if (memory == KGEN_MEMORY_PINNED) return self.allocate_pinned(bytes);
    fail("a buffer is KGEN_MEMORY_DEFAULT or KGEN_MEMORY_PINNED, not memory of kind {}", memory);
  });
}

KGEN_API void* kgen_buffer_data(const kgen_buffer* buffer) {
  return buffer != nullptr ? buffer->value.data() : nullptr;
}

KGEN_API void kgen_buffer_free(kgen_buffer* buffer) {
  delete buffer;
}

KGEN_API kgen_error* kgen_copy_bytes(const kgen_context* context, void* target, const void* source,
                                     size_t bytes) {
  return guarded([&] { unwrap(context, "context").copy_bytes(target, source, bytes); });
}

KGEN_API kgen_error* kgen_copy_bytes_async(const kgen_context* context, void* target,
                                           const void* source, size_t bytes) {
  return guarded([&] { unwrap(context, "context").copy_bytes_async(target, source, bytes); });
}

KGEN_API kgen_error* kgen_context_memory(const kgen_context* context, kgen_memory_usage* usage) {
  return guarded([&] {
    const MemoryUsage measured = unwrap(context, "context").memory_usage();
    kgen_memory_usage found{};
    found.in_use = measured.in_use;
    found.peak = measured.peak;
    found.reserved = measured.reserved;
    found.device_free = measured.device_free;
    found.device_total = measured.device_total;
    write_result(usage, found, "usage");
  });
}

KGEN_API kgen_error* kgen_context_purge(const kgen_context* context) {
  return guarded([&] { unwrap(context, "context").purge(); });
}

}  // extern "C"
}  // namespace kgen::c_api
