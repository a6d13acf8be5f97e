#include "support/text_stream.hpp"

#include <utility>

#include "support/fail.hpp"

namespace kgen {
namespace {

/// Even, so that no UTF-16 unit is split.
constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

/// A lone surrogate is encoded like any character, which leaves text that a strict reader refuses.
void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80U >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

}  // namespace

void TextStream::refill() {
  text_.erase(0, std::exchange(position_, 0));
  std::string block(kBlockBytes, '\0');
  stream_->read(block.data(), static_cast<std::streamsize>(block.size()));
  block.resize(static_cast<std::size_t>(stream_->gcount()));
  ended_ = block.size() < kBlockBytes;
  if (stream_->bad()) fail("reading failed");

  if (encoding_ == Encoding::Unknown) {
    // With no byte order mark, the zero half of an ASCII character gives UTF-16 away.
    encoding_ = Encoding::Utf8;
    if (block.size() >= 2 && (block[0] == 0) != (block[1] == 0)) {
      encoding_ = block[0] == 0 ? Encoding::Utf16Big : Encoding::Utf16Little;
    }
    if (block.starts_with("\xff\xfe")) encoding_ = Encoding::Utf16Little;
    if (block.starts_with("\xfe\xff")) encoding_ = Encoding::Utf16Big;
  }
  if (encoding_ == Encoding::Utf8) {
    text_ += block;
  } else {
    append_utf16(block);
  }
}

void TextStream::append_utf16(std::string_view bytes) {
  const std::size_t high = encoding_ == Encoding::Utf16Little ? 1 : 0;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    char32_t code = static_cast<unsigned char>(bytes[high]) * 256U +
                    static_cast<unsigned char>(bytes[1 - high]);
    if (const char32_t first = std::exchange(high_surrogate_, 0); first != 0) {
      if ((code & 0xfc00) == 0xdc00) {
        code = 0x10000 + ((first & 0x3ff) << 10) + (code & 0x3ff);
      } else {
        append_utf8(text_, first);
      }
    }
    if ((code & 0x1ffc00) == 0xd800) {
      high_surrogate_ = code;
    } else {
      append_utf8(text_, code);
    }
  }
}

}  // namespace kgen
