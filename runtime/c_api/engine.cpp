// Engines, pre-warming and counters.
#include <optional>
#include <string_view>

#include "runtime/c_api/boundary.hpp"
#include "support/text.hpp"

namespace kgen::c_api {
namespace {

/// Zero means unset.
template <class Setting, class T>
void set_if_given(std::optional<Setting>& setting, T value) {
  if (value != T{}) setting = value;
}

/// The C API numbers a setting's choices as the C++ API does, but from 1.
template <class Choice>
std::optional<Choice> choice_of(std::int32_t number, Choice last, const char* name) {
  if (number == 0) return std::nullopt;
  const int count = static_cast<int>(last) + 1;
  if (number < 0 || number > count) fail("`{}` is {}, not within 0 to {}", name, number, count);
  return static_cast<Choice>(number - 1);
}

EngineOptions engine_options_of(const kgen_engine_options& given) {
  check_flags(given.flags, KGEN_IGNORE_ENVIRONMENT | KGEN_DENY_FALLBACK);
  EngineOptions options;
  options.ignore_environment = (given.flags & KGEN_IGNORE_ENVIRONMENT) != 0;
  options.compile = choice_of(given.compile, CompilePolicy::Deny, "compile");
  options.log_level = choice_of(given.log_level, LogLevel::Debug, "log_level");
  set_if_given(options.cache_dir, given.cache_dir);
  set_if_given(options.cache_max_size, given.cache_max_size);
  set_if_given(options.cache_max_entries, given.cache_max_entries);
  set_if_given(options.lru_entries, given.lru_entries);
  set_if_given(options.record, given.record);
  set_if_given(options.remote, given.remote);
  set_if_given(options.remote_secret, given.remote_secret);
  set_if_given(options.nvrtc, given.nvrtc);
  if (given.bundles != nullptr || given.bundle_count > 0) {
    options.bundles = strings_of(given.bundles, given.bundle_count, "bundles");
  }
  if (given.log != nullptr) {
    options.log = [log = given.log, data = given.log_data](LogLevel level, std::string_view text) {
      log(data, static_cast<std::int32_t>(level) + 1, std::string(text).c_str());
    };
  }
  return options;
}

std::uint64_t counter_named(const Counters& counters, std::string_view name) {
  std::optional<std::uint64_t> found;
  std::vector<std::string_view> known;
  counters.for_each([&](const char* counter, std::uint64_t value) {
    known.emplace_back(counter);
    if (name == counter) found = value;
  });
  if (!found) fail("there is no counter {}{}", quoted_excerpt(name), suggestion(name, known));
  return *found;
}

}  // namespace

extern "C" {

KGEN_API kgen_error* kgen_engine_create(const kgen_engine_options* options, kgen_engine** engine) {
  return create(engine, "engine", [&] {
    const kgen_engine_options given = options_or_defaults(options);
    if ((given.flags & KGEN_DENY_FALLBACK) == 0) return Engine(engine_options_of(given));
    return Engine(engine_options_of(given), FallbackPolicy::Deny);
  });
}

KGEN_API void kgen_engine_free(kgen_engine* engine) {
  delete engine;
}

KGEN_API kgen_error* kgen_engine_preload(const kgen_engine* engine, const char* path,
                                         const char* arch) {
  return guarded(
      [&] { unwrap(engine, "engine").preload(required(path, "path"), required(arch, "arch")); });
}

KGEN_API kgen_error* kgen_engine_compile_ahead(const kgen_engine* engine, const char* const* lines,
                                               size_t line_count, const char* arch) {
  return guarded([&] {
    unwrap(engine, "engine")
        .compile_ahead(strings_of(lines, line_count, "lines"), required(arch, "arch"));
  });
}

KGEN_API kgen_error* kgen_engine_counter(const kgen_engine* engine, const char* name,
                                         uint64_t* value) {
  return guarded([&] {
    *required(value, "value") =
        counter_named(unwrap(engine, "engine").counters(), required(name, "name"));
  });
}

KGEN_API const char* kgen_counter_name(size_t index) {
  const char* found = nullptr;
  // Two references fit inside a std::function, so this allocates nothing and cannot throw.
  Counters().for_each([&found, &index](const char* name, std::uint64_t /*value*/) {
    if (index-- == 0) found = name;
  });
  return found;
}

}  // extern "C"
}  // namespace kgen::c_api
