// Manifests: lists of calls as JSON Lines.
//
//     {"op": "copy", "out": ["f16[64,128]"], "in": ["f32[64,128]:[1,64]"]}
//     {"expr": "y = a * x", "out": ["y=f32[8]"], "in": ["a=f32(2)", "x=f32[8]"], "multi": true}
//     {"source": "extern \"C\" __global__ void mine() {}"}
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "codegen/manifest/call_spec.hpp"
#include "codegen/manifest/notation.hpp"

namespace kgen::codegen {

inline constexpr std::size_t kMaxManifestLineBytes = std::size_t{4} << 20;
inline constexpr std::size_t kMaxJsonDepth = 16;

/// A caller's own CUDA source.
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

  /// Null unless the entry is of that kind.
  const CallSpec* call() const noexcept { return std::get_if<CallSpec>(&work); }
  const UserSource* source() const noexcept { return std::get_if<UserSource>(&work); }
};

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
  ManifestReader(std::istream& stream, std::string name);

  ManifestReader(ManifestReader&&) noexcept;
  ManifestReader& operator=(ManifestReader&&) noexcept;
  ~ManifestReader();

  /// The next entry, or none at the end. A bad one throws InvalidArgument, as "file:line: cause",
  /// and the next call goes on after it.
  std::optional<ManifestEntry> next();

  /// "file:line" of the entry that `next` read last.
  std::string where() const;
  std::size_t line() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kgen::codegen
