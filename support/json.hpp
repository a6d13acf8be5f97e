#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace kgen {

/// A JSON value that is being written, on one line. Bytes that are not UTF-8 become U+FFFD.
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

  const std::string& text() const noexcept { return text_; }

 private:
  struct Raw {};
  Json(Raw, std::string text) : text_(std::move(text)) {}

  Json& append(std::string_view member);

  std::string text_;
};

}  // namespace kgen
