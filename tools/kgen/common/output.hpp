// What every command prints, and its exit status.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <string_view>
#include <utility>

#include "kgen/error.hpp"
#include "support/printable.hpp"

namespace kgen::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

inline int status_of(const std::exception& error) {
  const bool bad_input = dynamic_cast<const InvalidArgument*>(&error) != nullptr ||
                         dynamic_cast<const CompileError*>(&error) != nullptr;
  return bad_input ? kBadInput : kFailed;
}

/// Writes to stdout. What a manifest or a cache entry holds cannot control the terminal.
template <class... Args>
void print_text(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print("{}", printable(fmt::format(format, std::forward<Args>(args)...)));
}

/// Writes a line to stderr.
inline void note(std::string_view message) {
  std::fputs(fmt::format("kgen: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace kgen::cli
