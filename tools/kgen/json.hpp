#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace kgen::cli {

/// A JSON value for `--json` to print. It can only be added to.
class Json {
 public:
  static Json object() { return {Raw{}, "{}"}; }
  static Json array() { return {Raw{}, "[]"}; }
  static Json null() { return {Raw{}, "null"}; }

  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value);
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}
  template <class T>
  Json(const std::vector<T>& items) : text_("[]") {
    for (const T& item : items) push(item);
  }

  /// Adds a member to an object.
  Json& set(std::string_view key, const Json& value);

  /// Adds an item to an array.
  Json& push(const Json& item);

  /// Writes the value and a newline to stdout.
  void print() const;

 private:
  struct Raw {};
  Json(Raw, std::string text) : text_(std::move(text)) {}

  Json& append(std::string_view member);

  std::string text_;
};

}  // namespace kgen::cli
