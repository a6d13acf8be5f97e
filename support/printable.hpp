#pragma once

#include <string>
#include <string_view>

namespace kgen {

/// With U+FFFD in place of bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

/// Text that is safe on a terminal: UTF-8, with every control character but line ends and tabs
/// written as an escape or, if it is white space, as a space.
std::string printable(std::string_view text);

}  // namespace kgen
