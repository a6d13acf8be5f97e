#pragma once

#include <fmt/core.h>

#include <utility>

#include "kgen/error.hpp"
#include "support/printable.hpp"

namespace kgen {

/// Throws an `E` with a formatted message, made printable since it may quote a user's text. Out of
/// line, so that checks cost hot paths little.
template <class E = InvalidArgument, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw E(printable(fmt::format(format, std::forward<Args>(args)...)));
}

}  // namespace kgen
