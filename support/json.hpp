#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kgen {

/// Keeps an object's keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// The value's text, with a space after each comma and colon. Control characters are escaped, and
/// bytes that are not UTF-8 become U+FFFD.
std::string one_line(const Json& value);

}  // namespace kgen
