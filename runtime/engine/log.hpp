#pragma once

#include <fmt/core.h>

#include <functional>
#include <mutex>
#include <string_view>
#include <utility>

#include "kgen/engine.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// The library's only way to print. Thread-safe.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  /// An empty sink means stderr.
  Log(LogLevel level, Sink sink) : level_(level), sink_(std::move(sink)) {}

  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const noexcept {
    write(LogLevel::Warn, format, fmt::make_format_args(args...));
  }

  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const noexcept {
    write(LogLevel::Info, format, fmt::make_format_args(args...));
  }

  template <class... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) const noexcept {
    write(LogLevel::Debug, format, fmt::make_format_args(args...));
  }

 private:
  void write(LogLevel level, fmt::string_view format, fmt::format_args args) const noexcept;

  LogLevel level_;
  Sink sink_;
  mutable Mutex mutex_;
};

}  // namespace kgen::runtime
