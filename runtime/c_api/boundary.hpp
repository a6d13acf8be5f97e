// What every function of the C API does: it checks its arguments, and returns exceptions as errors.
// Their definitions repeat KGEN_API, because GCC drops it for a definition inside a namespace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "runtime/c_api/handles.hpp"
#include "support/fail.hpp"

namespace kgen::c_api {

/// The exception being handled, as an error for the caller.
kgen_error* current_error() noexcept;

/// Runs the body of an API function.
template <class Body>
kgen_error* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("`{}` is null", name);
  return pointer;
}

/// The C++ object behind a handle.
template <class Handle>
const auto& unwrap(const Handle* handle, const char* name) {
  return required(handle, name)->value;
}

/// Runs the body of an API function that makes a handle to what `make` returns.
template <class Handle, class Make>
kgen_error* create(Handle** result, const char* name, Make make) noexcept {
  return guarded([&] {
    *required(result, name) = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` is the handler.
    *result = new Handle{make()};
  });
}

/// Refuses a struct that is shorter than the `known` bytes, or that sets a newer field after them.
/// When a struct grows, its earlier sizes must be accepted too, and extended with zeros.
void check_size(const void* object, std::uint32_t size, std::size_t known, const char* name);

template <class T>
const T& versioned(const T* object, const char* name) {
  static_assert(std::has_unique_object_representations_v<T>, "padding could hide a new field");
  if (required(object, name)->size != sizeof(T)) check_size(object, object->size, sizeof(T), name);
  return *object;
}

template <class T>
T options_or_defaults(const T* options) {
  return options != nullptr ? versioned(options, "options") : T{};
}

/// Fills in the caller's struct, which keeps its size.
template <class T>
void write_result(T* result, T value, const char* name) {
  value.size = versioned(result, name).size;
  *result = value;
}

/// Refuses flags other than the `known` ones.
void check_flags(std::uint32_t flags, std::uint32_t known);

std::vector<std::string> strings_of(const char* const* items, std::size_t count, const char* name);

/// A copy for the caller, who frees it with kgen_text_free.
char* new_text(const std::string& text);

Device device_of(std::int32_t number);
std::int32_t number_of(Device device) noexcept;

}  // namespace kgen::c_api
