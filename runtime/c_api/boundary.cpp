#include "runtime/c_api/boundary.hpp"

#include <algorithm>
#include <cstring>
#include <new>

namespace kgen::c_api {
namespace {

/// No struct will grow past this, so a larger `size` must be uninitialised.
constexpr std::uint32_t kMaxStructSize = 4096;

/// Returned when not even an error can be allocated.
constinit kgen_error no_memory_error{KGEN_OUT_OF_MEMORY, "out of memory"};

std::int32_t error_code_of(const std::exception& error) noexcept {
  if (dynamic_cast<const InvalidArgument*>(&error) != nullptr) return KGEN_INVALID_ARGUMENT;
  if (dynamic_cast<const CompileError*>(&error) != nullptr) return KGEN_COMPILE_ERROR;
  if (dynamic_cast<const Unavailable*>(&error) != nullptr) return KGEN_UNAVAILABLE;
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) return KGEN_OUT_OF_MEMORY;
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return KGEN_DEVICE_ERROR;
  if (dynamic_cast<const CheckFailed*>(&error) != nullptr) return KGEN_CHECK_FAILED;
  return KGEN_INTERNAL_ERROR;
}

kgen_error* new_error(std::int32_t code, const char* message) noexcept {
  // The message follows the struct, in the same allocation.
  const std::size_t size = std::strlen(message) + 1;
  auto* const block = static_cast<char*>(::operator new(sizeof(kgen_error) + size, std::nothrow));
  if (block == nullptr) return &no_memory_error;
  std::memcpy(block + sizeof(kgen_error), message, size);
  return new (block) kgen_error{code, block + sizeof(kgen_error)};
}

}  // namespace

kgen_error* current_error() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return &no_memory_error;
  } catch (const std::exception& error) {
    return new_error(error_code_of(error), error.what());
  } catch (...) {
    return new_error(KGEN_INTERNAL_ERROR, "an exception of unknown type");
  }
}

void check_size(const void* object, std::uint32_t size, std::size_t known, const char* name) {
  if (size < known || size > kMaxStructSize || size % alignof(std::uint64_t) != 0) {
    fail("`{}` has size {}; zero the struct and set `size` to its sizeof, {}", name, size, known);
  }
  const auto* const bytes = static_cast<const unsigned char*>(object);
  if (std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
    fail("`{}` sets a field past the {} bytes that this library knows; it needs a newer kgen", name,
         known);
  }
}

void check_flags(std::uint32_t flags, std::uint32_t known) {
  if ((flags & ~known) != 0) fail("the flags {:#x} are unknown here", flags & ~known);
}

std::vector<std::string> strings_of(const char* const* items, std::size_t count, const char* name) {
  std::vector<std::string> strings;
  for (std::size_t i = 0; i < count; ++i) {
    if (required(items, name)[i] == nullptr) fail("`{}[{}]` is null", name, i);
    strings.emplace_back(items[i]);
  }
  return strings;
}

char* new_text(const std::string& text) {
  return static_cast<char*>(std::memcpy(new char[text.size() + 1], text.c_str(), text.size() + 1));
}

Device device_of(std::int32_t number) {
  if (number < KGEN_HOST) fail("device {} is neither KGEN_HOST nor a GPU's ordinal", number);
  return number == KGEN_HOST ? Device::host() : Device::cuda(number);
}

std::int32_t number_of(Device device) noexcept {
  return device.is_cuda() ? device.ordinal() : KGEN_HOST;
}

// A function with C linkage is the same function in whichever namespace it is defined.
extern "C" {

KGEN_API int32_t kgen_error_code(const kgen_error* error) {
  return error != nullptr ? error->code : KGEN_OK;
}

KGEN_API const char* kgen_error_message(const kgen_error* error) {
  return error != nullptr ? error->message : "";
}

KGEN_API void kgen_error_free(kgen_error* error) {
  if (error != &no_memory_error) ::operator delete(error);
}

}  // extern "C"
}  // namespace kgen::c_api
