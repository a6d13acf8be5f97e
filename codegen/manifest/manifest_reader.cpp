#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "codegen/manifest/manifest.hpp"
#include "support/fail.hpp"
#include "support/text_stream.hpp"

namespace kgen::codegen {

struct ManifestReader::State {
  State(std::unique_ptr<std::istream> owned, std::istream& stream, std::string label)
      : file(std::move(owned)), text(stream), name(std::move(label)) {}

  /// Leaves the next entry's JSON in `json`. False at the end.
  bool find_entry() {
    json.clear();
    if (std::exchange(skip_rest, false)) in_array ? read_item(false) : read_line(false);
    while (const std::optional<char> next = skip_space_and_comments()) {
      entry_line = line;
      const bool opens_array = *next == '[' && !started;
      started = true;
      if (opens_array || (in_array && *next == ']')) {
        in_array = opens_array;
        text.advance(1);
      } else if (in_array && *next == ',') {
        text.advance(1);
      } else {
        in_array ? read_item(true) : read_line(true);
        return true;
      }
    }
    if (std::exchange(in_array, false)) fail("the array is not closed; is the file cut short?");
    return false;
  }

  std::optional<char> skip_space_and_comments() {
    for (std::string_view rest = text.peek(); !rest.empty(); rest = text.peek()) {
      if (rest.starts_with(TextStream::kByteOrderMark)) {  // Files may have been concatenated.
        text.advance(TextStream::kByteOrderMark.size());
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

  /// Passes one character, counting LF, CRLF and CR as a line each.
  void step(std::string_view rest) {
    if (rest[0] == '\n' || (rest[0] == '\r' && !rest.starts_with("\r\n"))) ++line;
    text.advance(1);
  }

  void read_line(bool keep) {
    for (std::string_view rest = text.peek(); !rest.empty(); rest = text.peek()) {
      const auto* end =
          std::find_if(rest.begin(), rest.end(), [](char c) { return c == '\n' || c == '\r'; });
      const std::string_view piece(rest.begin(), end);
      if (keep) append(piece);
      text.advance(piece.size());
      if (end != rest.end()) return;
    }
  }

  /// Reads up to the end of an array's item, which may take many lines.
  void read_item(bool keep) {
    for (std::string_view rest = text.peek(); !rest.empty(); rest = text.peek()) {
      const char c = rest[0];
      if (!in_string && depth == 0 && (c == ',' || c == ']')) return;
      if (keep) append({&c, 1});
      step(rest);
      if (in_string) {
        in_string = c != '\n' && (escaped || c != '"');
        escaped = !escaped && c == '\\';
      } else if (c == '"') {
        in_string = true;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if ((c == '}' || c == ']') && depth > 0 && --depth == 0) {
        return;
      }
    }
  }

  void append(std::string_view piece) {
    if (json.size() + piece.size() > kMaxManifestLineBytes) {
      skip_rest = true;  // But only if asked to go on: the line may never end.
      fail("the line is past the limit of 4 MiB");
    }
    json += piece;
  }

  std::unique_ptr<std::istream> file;
  TextStream text;
  std::string name;
  std::string json;
  KnownOperations operations;
  std::size_t line = 1;
  std::size_t entry_line = 1;
  bool started = false;
  bool in_array = false;
  bool skip_rest = false;

  // Where `read_item` stands.
  std::size_t depth = 0;
  bool in_string = false;
  bool escaped = false;
};

ManifestReader::ManifestReader(const std::string& path) {
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (*file) file->peek();  // A directory opens, and fails only when read.
  if (file->fail()) {
    fail("cannot read the manifest {}: {}", path, std::generic_category().message(errno));
  }
  std::istream& stream = *file;
  state_ = std::make_unique<State>(std::move(file), stream, path);
}

ManifestReader::ManifestReader(std::istream& stream, std::string name)
    : state_(std::make_unique<State>(nullptr, stream, std::move(name))) {}

ManifestReader::ManifestReader(ManifestReader&&) noexcept = default;
ManifestReader& ManifestReader::operator=(ManifestReader&&) noexcept = default;
ManifestReader::~ManifestReader() = default;

std::optional<ManifestEntry> ManifestReader::next() {
  try {
    if (!state_->find_entry()) return std::nullopt;
    return parse_manifest_line(state_->json, &state_->operations);
  } catch (const InvalidArgument& error) {
    fail("{}: {}", where(), error.what());
  } catch (const CompileError& error) {
    fail<CompileError>("{}: {}", where(), error.what());
  }
}

std::size_t ManifestReader::line() const noexcept {
  return state_->entry_line;
}

std::string ManifestReader::where() const {
  return fmt::format("{}:{}", state_->name, state_->entry_line);
}

}  // namespace kgen::codegen
