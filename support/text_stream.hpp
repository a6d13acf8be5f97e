#pragma once

#include <cstddef>
#include <istream>
#include <string>
#include <string_view>

namespace kgen {

/// Reads a stream of UTF-8 or UTF-16, told apart by its first bytes, as UTF-8.
class TextStream {
 public:
  explicit TextStream(std::istream& stream) noexcept : stream_(&stream) {}

  /// Some of the text that comes next: at least four bytes, unless the stream ends first. Throws
  /// InvalidArgument, once, if the stream fails.
  std::string_view peek() {
    if (text_.size() - position_ < 4 && !ended_) refill();
    return {text_.data() + position_, text_.size() - position_};
  }

  /// Passes some of what `peek` gave.
  void advance(std::size_t bytes) noexcept { position_ += bytes; }

 private:
  void refill();

  std::istream* stream_;
  std::string encoding_;   // Empty until the first block is read.
  std::string undecoded_;  // The start of a character that the last block cut in two.
  std::string text_;
  std::size_t position_ = 0;
  bool ended_ = false;
};

}  // namespace kgen
