// One manifest line, both ways. ManifestReader finds the lines.
#include "codegen/manifest/manifest.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/manifest/notation.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

enum Key : std::uint8_t {
  kOp,
  kExpr,
  kSource,
  kOut,
  kIn,
  kPreamble,
  kExact,
  kFastMath,
  kMulti,
  kName,
  kGroup,
  kCount,
};

constexpr std::array<std::string_view, 12> kKeys{"op",    "expr",     "source", "out",
                                                 "in",    "preamble", "exact",  "fast_math",
                                                 "multi", "name",     "group",  "count"};

/// Collects a line's fields from the JSON parser's events, which is several times faster than
/// building a document.
class LineFields {
 public:
  bool start_object(std::size_t /*size*/) {
    if (depth_ > 0) return nest_too_deep();
    ++depth_;
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (depth_ != 1 || !holds_operands()) return nest_too_deep();
    ++depth_;
    return true;
  }

  bool end_object() { return end_array(); }

  bool end_array() {
    --depth_;
    return true;
  }

  bool key(const std::string& name) {
    if (misplaced_) return true;
    const auto* found = std::find(kKeys.begin(), kKeys.end(), name);
    if (found == kKeys.end())
      fail("unknown key {}{}", quoted_excerpt(name), suggestion(name, kKeys));
    key_ = static_cast<Key>(found - kKeys.begin());
    if (given_[key_]) fail("the key \"{}\" is given twice", name);
    given_.set(key_);
    return true;
  }

  bool string(std::string& text) {
    if (misplaced_) return true;
    if (depth_ == 0) wrong_type();
    if (holds_operands()) {
      (key_ == kIn ? call_.inputs : call_.outputs).push_back(text);
    } else if (key_ == kOp || key_ == kExpr || key_ == kSource) {
      call_.operation = text;
    } else if (key_ == kPreamble) {
      call_.options.preamble = text;
    } else if (key_ == kName || key_ == kGroup) {
      (key_ == kName ? name_ : group_) = text;
    } else {
      wrong_type();
    }
    return true;
  }

  bool boolean(bool value) {
    if (misplaced_) return true;
    if (key_ != kExact && key_ != kFastMath && key_ != kMulti) wrong_type();
    (key_ == kMulti   ? multi_
     : key_ == kExact ? call_.options.exact
                      : call_.options.fast_math) = value;
    return true;
  }

  bool number_unsigned(std::uint64_t value) {
    if (misplaced_) return true;
    if (key_ != kCount) wrong_type();
    count_ = value;
    return true;
  }

  /// Data frames write a column with gaps as floats.
  bool number_float(double value, const std::string& /*text*/) {
    if (value < 0 || value > 0x1p63 || value != std::trunc(value)) return refuse();
    return number_unsigned(static_cast<std::uint64_t>(value));
  }

  bool number_integer(std::int64_t /*negative*/) { return refuse(); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return refuse(); }

  /// A null field is as good as none.
  bool null() {
    if (depth_ != 1) return refuse();
    given_.reset(key_);
    return true;
  }

  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const nlohmann::json::exception& error) {
    // The library's message starts with its own error number and position, and can end with a copy
    // of any amount of input.
    std::string_view cause = error.what();
    for (const std::string_view mark : {"] ", " - "}) {
      const std::size_t at = cause.substr(0, 128).find(mark);
      if (at != std::string_view::npos) cause.remove_prefix(at + mark.size());
    }
    fail("not JSON at byte {}: {}", position,
         cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 128)));
  }

  ManifestEntry finish(KnownOperations* known) && {
    if (misplaced_) wrong_type();
    if (given_[kOp] + given_[kExpr] + given_[kSource] != 1) {
      fail(R"(a line needs exactly one of "op", "expr" and "source")");
    }
    return {work(known), multi_, std::move(name_), std::move(group_), count_};
  }

 private:
  bool holds_operands() const { return key_ == kIn || key_ == kOut; }

  /// An object or array where none belongs. The parser goes on, because if the nesting passes its
  /// limit, that is the error to report.
  bool nest_too_deep() {
    misplaced_ = true;
    if (++depth_ > kMaxJsonDepth) fail("JSON is nested past the limit of {} levels", kMaxJsonDepth);
    return true;
  }

  bool refuse() const {
    if (!misplaced_) wrong_type();
    return true;
  }

  [[noreturn]] void wrong_type() const {
    if (given_.none()) fail(R"(expected a JSON object, such as {{"op": "copy", ...}})");
    const char* wanted = "a string";
    if (holds_operands()) wanted = R"(a list of operands, such as ["f32[8]"])";
    if (key_ == kExact || key_ == kFastMath || key_ == kMulti) wanted = "true or false";
    if (key_ == kCount) wanted = "a whole number, not below zero";
    fail("\"{}\" must be {}", kKeys[key_], wanted);
  }

  std::variant<CallSpec, UserSource> work(KnownOperations* known) {
    if (!given_[kSource]) {
      call_.is_builtin = given_[kOp];
      return parse_call(call_, known);
    }
    for (const Key key : {kOut, kIn, kPreamble, kExact, kMulti}) {
      if (given_[key]) fail(R"("{}" does not go with "source")", kKeys[key]);
    }
    return UserSource{std::move(call_.operation), call_.options.fast_math};
  }

  CallText call_;
  std::string name_;
  std::string group_;
  std::uint64_t count_ = 1;
  bool multi_ = false;

  Key key_ = kOp;
  std::bitset<kKeys.size()> given_;
  std::size_t depth_ = 0;
  bool misplaced_ = false;
};

Json operand_list(const std::vector<OperandSpec>& operands) {
  Json list = Json::array();
  for (const OperandSpec& operand : operands) list.push(format_operand(operand));
  return list;
}

}  // namespace

ManifestEntry parse_manifest_line(std::string_view json, KnownOperations* known) {
  if (json.size() > kMaxManifestLineBytes) fail("the line is past the limit of 4 MiB");
  // The parser would take a NUL for the end of the text.
  if (json.find('\0') != std::string_view::npos) fail("not JSON: the line holds a NUL byte");
  LineFields fields;
  nlohmann::json::sax_parse(json.begin(), json.end(), &fields);
  return std::move(fields).finish(known);
}

std::string format_manifest_line(const ManifestEntry& entry) {
  Json line = Json::object();
  const auto add = [&line](Key key, const Json& value) { line.set(kKeys[key], value); };
  if (!entry.name.empty()) add(kName, entry.name);
  if (!entry.group.empty()) add(kGroup, entry.group);
  if (const CallSpec* call = entry.call()) {
    const Operation& operation = Operation::of(call->operation);
    const ElementwiseOptions& options = operation.options;
    if (operation.builtin.empty()) {
      add(kExpr, operation.expression);
    } else {
      add(kOp, operation.builtin);
    }
    add(kOut, operand_list(call->outputs));
    add(kIn, operand_list(call->inputs));
    if (!options.preamble.empty()) add(kPreamble, options.preamble);
    if (options.exact) add(kExact, true);
    if (options.fast_math) add(kFastMath, true);
    if (entry.multi) add(kMulti, true);
  } else {
    add(kSource, entry.source()->text);
    if (entry.source()->fast_math) add(kFastMath, true);
  }
  if (entry.count != 1) add(kCount, entry.count);
  return line.text();
}

}  // namespace kgen::codegen
