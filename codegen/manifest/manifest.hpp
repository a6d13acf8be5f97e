// Manifests: lists of calls as JSON Lines.
//
//     {"op": "copy", "out": ["f16[64,128]"], "in": ["f32[64,128]:[1,64]"]}
//     {"expr": "y = a * x", "out": ["y=f32[8]"], "in": ["a=f32(2)", "x=f32[8]"], "multi": true}
//     {"op": "abs", "out": ["f32[T,64]"], "in": ["f32[T,64]:[1,T]"], "sizes": {"T": [1, 8192]}}
//     {"source": "extern \"C\" __global__ void mine() {}"}
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codegen/lower/lower.hpp"
#include "codegen/manifest/call_spec.hpp"
#include "codegen/manifest/notation.hpp"
#include "support/text_stream.hpp"

namespace kgen::codegen {

inline constexpr std::size_t kMaxManifestLineBytes = std::size_t{4} << 20;
inline constexpr int kMaxJsonDepth = 16;

/// The CUDA source of a user's kernels.
struct UserSource {
  std::string text;
  bool fast_math = false;
};

struct ManifestEntry {
  std::variant<CallSpec, UserSource> work;
  bool multi = false;  ///< The call's operands stand for one tensor of a multi-tensor call.
  std::string name{};
  std::string group{};
  std::uint64_t count = 1;
  std::vector<SizeRange> sizes{};  ///< If there are any, it stands for each combination of them.

  /// Null unless the entry is of that kind.
  const CallSpec* call() const noexcept { return std::get_if<CallSpec>(&work); }
  const UserSource* source() const noexcept { return std::get_if<UserSource>(&work); }
};

/// The steps of an entry's call, on operands that `CallSpec::bind_placeholders` gave.
inline Schedule lower(const ManifestEntry& entry, const OwnedOperands& bound) {
  const Operation& operation = Operation::of(entry.call()->operation);
  const Operands operands = bound.operands();
  return entry.multi ? lower_many(operation, {&operands, 1}) : lower(operation, operands);
}

/// Calls `visit` with each call that an entry stands for: an entry with no sizes, and its operands
/// over placeholders. Nothing is allocated from one call to the next. An InvalidArgument, from
/// `visit` too, is thrown again with the values of the sizes.
void for_each_call(const ManifestEntry& entry,
                   const std::function<void(const ManifestEntry&, const OwnedOperands&)>& visit);

/// Reads one JSON object. Throws InvalidArgument.
ManifestEntry parse_manifest_line(std::string_view json, KnownOperations* known = nullptr);

/// One line, without its newline, that `parse_manifest_line` reads back.
std::string format_manifest_line(const ManifestEntry& entry);

/// Streams a manifest in memory bounded by the longest line. It takes blank and `#` lines, CRLF,
/// UTF-8 and UTF-16 with or without a byte order mark, and one JSON array in place of lines.
class ManifestReader {
 public:
  /// Throws InvalidArgument if the file cannot be opened.
  explicit ManifestReader(const std::string& path);

  /// The stream must outlive the reader. `name` stands for it in messages.
  ManifestReader(std::istream& stream, std::string name) : text_(stream), name_(std::move(name)) {}

  /// The next entry, or none at the end. A bad one throws InvalidArgument, as "file:line: cause",
  /// and the next call goes on after it.
  std::optional<ManifestEntry> next();

  /// "file:line" of the entry that `next` read last.
  std::string where() const;
  std::size_t line() const noexcept { return entry_line_; }

 private:
  /// Leaves the next entry's text in `json_`. False at the end.
  bool find_entry();
  std::optional<char> skip_space_and_comments();
  /// Passes one character, counting LF, CRLF and CR as a line each.
  void step(std::string_view rest);
  void read_line(bool keep);
  /// Reads up to the end of an array's item, which may take many lines.
  void read_item(bool keep);
  void append(std::string_view piece);

  std::unique_ptr<std::istream> file_;
  TextStream text_;
  std::string name_;
  std::string json_;
  KnownOperations operations_;
  std::size_t line_ = 1;
  std::size_t entry_line_ = 1;
  bool started_ = false;
  bool in_array_ = false;
  bool skip_rest_ = false;

  // Where `read_item` stands.
  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace kgen::codegen
