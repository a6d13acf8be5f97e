#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <string>

namespace kgen::cli {

/// A progress bar on stderr, if that is a terminal.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) { draw(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void advance() {
    ++done_;
    draw();
  }

  /// Makes way for a message. The bar returns with the next step.
  void erase() const noexcept {
    if (visible_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  static constexpr std::size_t kWidth = 30;

  void draw() const {
    if (!visible_ || total_ == 0) return;
    const std::string bar(done_ * kWidth / total_, '#');
    std::fputs(fmt::format("\r[{:<{}}] {}/{} kernels", bar, kWidth, done_, total_).c_str(), stderr);
  }

  bool visible_ = isatty(STDERR_FILENO) != 0;
  std::size_t total_;
  std::size_t done_ = 0;
};

}  // namespace kgen::cli
