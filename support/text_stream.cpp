#include "support/text_stream.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <utility>

#include "support/fail.hpp"

namespace kgen {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

/// By the byte order mark, or else by the zero half of an ASCII character.
std::string_view encoding_of(std::string_view start) {
  if (start.size() < 2) return "UTF-8";
  if (start.starts_with("\xff\xfe") || (start[0] != 0 && start[1] == 0)) return "UTF-16LE";
  return start.starts_with("\xfe\xff") || (start[0] == 0 && start[1] != 0) ? "UTF-16BE" : "UTF-8";
}

/// Takes whole characters from `bytes`. A lone surrogate becomes a byte that is not UTF-8, so that
/// it spoils only its own line.
std::string take_utf16(std::string& bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  iconv_t decoder = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) fail("iconv cannot read {}", encoding);
  char* in = bytes.data();
  char* out = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  for (; iconv(decoder, &in, &left, &out, &room) != 0 && errno == EILSEQ; in += 2, left -= 2) {
    *out++ = '\xff';
  }
  iconv_close(decoder);
  bytes.erase(0, bytes.size() - left);
  return {text.data(), out};
}

}  // namespace

void TextStream::refill() {
  text_.erase(0, std::exchange(position_, 0));
  std::string block(kBlockBytes, '\0');
  stream_->read(block.data(), static_cast<std::streamsize>(block.size()));
  block.resize(static_cast<std::size_t>(stream_->gcount()));
  ended_ = block.size() < kBlockBytes;
  if (stream_->bad()) fail("reading failed");

  if (encoding_.empty()) encoding_ = encoding_of(block);
  text_ += encoding_ == "UTF-8" ? block : take_utf16(undecoded_ += block, encoding_.c_str());
}

}  // namespace kgen
