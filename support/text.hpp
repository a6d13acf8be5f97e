#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kgen {

/// The end of a message about an unknown word: `; did you mean "expr"?` if one of the known words
/// is near it, else nothing.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// The longest start of the text that has at most `bytes` bytes and splits no character.
std::string_view truncated(std::string_view text, std::size_t bytes) noexcept;

/// A user's text, fit for a message: in quotes, cut short, on one line, and printable.
std::string quoted_excerpt(std::string_view text);

/// A user's code without its byte order mark. Throws InvalidArgument, which calls the code `what`,
/// unless it is UTF-8 with no NUL: a manifest could not hold it.
std::string_view checked_code(std::string_view code, std::string_view what);

/// One word of a shell command, in quotes if it needs them.
std::string shell_quoted(std::string_view text);

/// With ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view text);

/// Without the white space at either end.
std::string_view trimmed(std::string_view text) noexcept;

/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The paths in a list such as PATH, without the empty ones.
std::vector<std::string> split_path_list(std::string_view list);

}  // namespace kgen
