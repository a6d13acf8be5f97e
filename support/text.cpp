#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "support/fail.hpp"
#include "support/printable.hpp"

namespace kgen {
namespace {

constexpr std::size_t kExcerptBytes = 80;

/// The fewest insertions, deletions and substitutions that turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const std::string typed = lower_case(word.substr(0, kExcerptBytes));
  std::string_view best;
  std::size_t best_distance = std::string_view::npos;
  for (const std::string_view candidate : known) {
    const std::size_t distance = edit_distance(typed, candidate);
    const bool same_start =
        typed.size() > 1 && (typed.starts_with(candidate) || candidate.starts_with(typed));
    const bool near = same_start || distance <= std::min<std::size_t>(2, (typed.size() + 1) / 2);
    if (near && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean \"{}\"?", best);
}

std::string_view truncated(std::string_view text, std::size_t bytes) noexcept {
  while (bytes > 0 && bytes < text.size() && continues_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

std::string quoted_excerpt(std::string_view text) {
  const std::string_view start = truncated(text, kExcerptBytes);
  std::string result;
  for (const char letter : start) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return fmt::format("\"{}{}\"", printable(result), start.size() < text.size() ? "..." : "");
}

std::string_view checked_code(std::string_view code, std::string_view what) {
  if (code.starts_with(kByteOrderMark)) code.remove_prefix(kByteOrderMark.size());
  if (const std::string valid = valid_utf8(code); valid != code) {
    const auto* bad = std::mismatch(code.begin(), code.end(), valid.begin(), valid.end()).first;
    fail("line {} of the {} is not UTF-8; save it in that encoding",
         1 + std::count(code.begin(), bad, '\n'), what);
  }
  if (code.find('\0') != std::string_view::npos) fail("the {} holds a NUL byte", what);
  return code;
}

std::string shell_quoted(std::string_view text) {
  const bool plain = lower_case(text).find_first_not_of(
                         "abcdefghijklmnopqrstuvwxyz0123456789/._-") == std::string::npos;
  return plain ? std::string(text) : fmt::format("'{}'", fmt::join(split(text, '\''), R"('\'')"));
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    pieces.push_back(text.substr(0, end));
  }
  return pieces;
}

std::vector<std::string> split_path_list(std::string_view list) {
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

}  // namespace kgen
