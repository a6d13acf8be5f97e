#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "codegen/manifest/manifest.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::codegen {

ManifestReader::ManifestReader(const std::string& path)
    : file_(std::make_unique<std::ifstream>(path, std::ios::binary)), text_(*file_), name_(path) {
  if (*file_) file_->peek();  // A directory opens, and fails only when read.
  if (file_->fail()) {
    fail("cannot read the manifest {}: {}", path, std::generic_category().message(errno));
  }
}

std::optional<ManifestEntry> ManifestReader::next() {
  try {
    if (!find_entry()) return std::nullopt;
    return parse_manifest_line(json_, &operations_);
  } catch (const InvalidArgument& error) {
    fail("{}: {}", where(), error.what());
  } catch (const CompileError& error) {
    fail<CompileError>("{}: {}", where(), error.what());
  }
}

std::string ManifestReader::where() const {
  return fmt::format("{}:{}", name_, entry_line_);
}

bool ManifestReader::find_entry() {
  json_.clear();
  if (std::exchange(skip_rest_, false)) in_array_ ? read_item(false) : read_line(false);
  while (const std::optional<char> next = skip_space_and_comments()) {
    entry_line_ = line_;
    const bool opens_array = *next == '[' && !started_;
    started_ = true;
    if (opens_array || (in_array_ && *next == ']')) {
      in_array_ = opens_array;
      text_.advance(1);
    } else if (in_array_ && *next == ',') {
      text_.advance(1);
    } else {
      in_array_ ? read_item(true) : read_line(true);
      return true;
    }
  }
  if (std::exchange(in_array_, false)) fail("the array is not closed; is the file cut short?");
  return false;
}

std::optional<char> ManifestReader::skip_space_and_comments() {
  for (std::string_view rest = text_.peek(); !rest.empty(); rest = text_.peek()) {
    if (rest.starts_with(kByteOrderMark)) {  // Files may have been concatenated.
      text_.advance(kByteOrderMark.size());
    } else if (rest[0] == '#') {
      read_line(false);
    } else if (rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r' || rest[0] == '\n') {
      step(rest);
    } else {
      return rest[0];
    }
  }
  return std::nullopt;
}

void ManifestReader::step(std::string_view rest) {
  if (rest[0] == '\n' || (rest[0] == '\r' && !rest.starts_with("\r\n"))) ++line_;
  text_.advance(1);
}

void ManifestReader::read_line(bool keep) {
  for (std::string_view rest = text_.peek(); !rest.empty(); rest = text_.peek()) {
    const auto* end =
        std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view piece(rest.begin(), end);
    if (keep) append(piece);
    text_.advance(piece.size());
    if (end != rest.end()) return;
  }
}

void ManifestReader::read_item(bool keep) {
  for (std::string_view rest = text_.peek(); !rest.empty(); rest = text_.peek()) {
    const char c = rest[0];
    if (!in_string_ && depth_ == 0 && (c == ',' || c == ']')) return;
    if (keep) append({&c, 1});
    step(rest);
    if (in_string_) {
      in_string_ = c != '\n' && (escaped_ || c != '"');
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if ((c == '}' || c == ']') && depth_ > 0 && --depth_ == 0) {
      return;
    }
  }
}

void ManifestReader::append(std::string_view piece) {
  if (json_.size() + piece.size() > kMaxManifestLineBytes) {
    skip_rest_ = true;  // But only if asked to go on: the line may never end.
    fail("the line is past the limit of 4 MiB");
  }
  json_ += piece;
}

}  // namespace kgen::codegen
