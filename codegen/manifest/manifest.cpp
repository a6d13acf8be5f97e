// One manifest line, both ways. ManifestReader finds the lines.
#include "codegen/manifest/manifest.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <functional>
#include <set>

#include "codegen/manifest/notation.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

using namespace std::string_view_literals;  // A key that knows its length is found sooner.

constexpr std::array<std::string_view, 15> kKeys{
    "op",    "expr", "source", "out",   "in",   "preamble", "exact",      "fast_math",
    "multi", "name", "group",  "count", "axes", "sizes",    "kernel_name"};

/// Data frames write a column with gaps as floats.
bool is_count(const Json& value) {
  if (!value.is_number_float()) return value.is_number_unsigned();
  const auto number = value.get<double>();
  return number >= 0 && number <= 0x1p63 && number == std::trunc(number);
}

void check_type(std::string_view key, const Json& value) {
  const auto require = [&](bool holds, const char* wanted) {
    if (!holds) fail("\"{}\" must be {}, not {}", key, wanted, truncated(one_line(value), 80));
  };
  if (key == "out" || key == "in") {
    // A lone string iterates as a list of one.
    require(!value.is_object() &&
                std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string)),
            R"(a list of operands, such as ["f32[8]"])");
  } else if (key == "exact" || key == "fast_math" || key == "multi") {
    require(value.is_boolean(), "true or false");
  } else if (key == "axes") {
    const auto is_axis = [](const Json& axis) {
      return axis.is_number_integer() && axis >= -1024 && axis <= 1024;
    };
    require(!value.is_object() && std::all_of(value.begin(), value.end(), is_axis),
            "a list of axes, such as [-1] or [0, 2]");
  } else if (key == "sizes") {
    const auto is_range = [](const Json& range) {
      const auto is_size = [](const Json& size) {
        return is_count(size) && size.get<double>() <= 0x1p62;
      };
      return range.is_null() || (range.is_array() && range.size() == 2 &&
                                 std::all_of(range.begin(), range.end(), is_size));
    };
    require(value.is_object() && std::all_of(value.begin(), value.end(), is_range),
            R"(each name's least and greatest value, from 0 to 2^62, such as {"T": [1, 8192]})");
  } else if (key == "count") {
    require(is_count(value), "a whole number, not below zero");
  } else {
    require(value.is_string(), "a string");
  }
}

[[noreturn]] void fail_not_an_object() {
  fail(R"(expected a JSON object, such as {{"op": "copy", ...}})");
}

/// The library's message starts with its own error number and position, and can end with a copy of
/// any amount of input.
std::string_view cause_of(const Json::exception& error) {
  std::string_view cause = error.what();
  for (const std::string_view mark : {"] ", " - "}) {
    const std::size_t at = cause.substr(0, 128).find(mark);
    if (at != std::string_view::npos) cause.remove_prefix(at + mark.size());
  }
  return truncated(cause.substr(0, cause.find("; last read")), 128);
}

/// An object whose keys are known and distinct, and whose values have the right types. Null values
/// are left out.
Json parse_fields(std::string_view text) {
  using Event = Json::parse_event_t;
  std::bitset<kKeys.size()> given;
  std::size_t key = kKeys.size();
  std::set<std::string> size_names;
  const auto check = [&](int depth, Event event, Json& value) {
    if (depth >= kMaxJsonDepth && (event == Event::object_start || event == Event::array_start)) {
      fail("JSON is nested past the limit of {} levels", kMaxJsonDepth);
    }
    if (event == Event::key && depth == 1) {
      const auto& name = value.get_ref<const std::string&>();
      key = std::find(kKeys.begin(), kKeys.end(), name) - kKeys.begin();
      if (key == kKeys.size())
        fail("unknown key {}{}", quoted_excerpt(name), suggestion(name, kKeys));
      if (given[key]) fail("the key \"{}\" is given twice", name);
    } else if (event == Event::key && depth == 2 && key < kKeys.size() && kKeys[key] == "sizes") {
      const auto& name = value.get_ref<const std::string&>();
      if (!size_names.insert(name).second) fail("the size {} is given twice", quoted_excerpt(name));
      if (size_names.size() > kMaxSizeNames)
        fail("the sizes are past the limit of {} names", kMaxSizeNames);
    } else if ((event == Event::object_end && depth > 0) ||
               (depth == 1 && (event == Event::value || event == Event::array_end))) {
      if (key == kKeys.size()) fail_not_an_object();
      given[key] = !value.is_null();
      if (given[key]) check_type(kKeys[key], value);
    }
    return true;
  };
  try {
    Json line = Json::parse(text, std::ref(check));
    if (!line.is_object()) fail_not_an_object();
    for (auto field = line.begin(); field != line.end();) {
      field = field->is_null() ? line.erase(field) : std::next(field);
    }
    return line;
  } catch (const Json::parse_error& error) {
    // Show the whole word, such as NaN or True, in which the parser stopped.
    const std::size_t start = text.substr(0, error.byte - 1).find_last_of(" \t\n:,[{") + 1;
    fail("not JSON at byte {}: {}, at {}", error.byte, cause_of(error),
         quoted_excerpt(text.substr(start)));
  } catch (const Json::out_of_range& error) {
    fail("not JSON: {}", cause_of(error));
  }
}

std::vector<SizeRange> sizes_of(const Json& line) {
  std::vector<SizeRange> sizes;
  if (!line.contains("sizes"sv)) return sizes;
  for (const auto& size : line["sizes"].items()) {
    const Json& range = size.value();
    if (!range.is_null())
      sizes.push_back({size.key(), range[0].get<std::int64_t>(), range[1].get<std::int64_t>()});
  }
  check_ranges(sizes, line.value("exact"sv, false) ? kMaxExactCombinations : kMaxCombinations);
  return sizes;
}

std::variant<CallSpec, UserSource> work_of(const Json& line, std::span<const SizeRange> sizes,
                                           KnownOperations* known) {
  if (line.count("op"sv) + line.count("expr"sv) + line.count("source"sv) != 1) {
    fail(R"(a line needs exactly one of "op", "expr" and "source")");
  }
  if (line.contains("source"sv)) {
    for (const char* key :
         {"out", "in", "preamble", "exact", "multi", "axes", "sizes", "kernel_name"}) {
      if (line.contains(key)) fail(R"("{}" does not go with "source")", key);
    }
    return UserSource{line.value("source"sv, ""), line.value("fast_math"sv, false)};
  }
  const auto operands = [&line](std::string_view key) {
    std::vector<std::string> texts;
    if (line.contains(key)) texts.assign(line[key].begin(), line[key].end());
    return texts;
  };
  CallText call{.operation = line.value(line.contains("op"sv) ? "op"sv : "expr"sv, ""),
                .is_builtin = line.contains("op"sv),
                .inputs = operands("in"),
                .outputs = operands("out"),
                .options = {}};
  call.options.preamble = line.value("preamble"sv, "");
  call.options.exact = line.value("exact"sv, false);
  call.options.fast_math = line.value("fast_math"sv, false);
  if (line.contains("axes"sv)) call.axes.emplace(line["axes"].begin(), line["axes"].end());
  call.kernel_name = line.value("kernel_name"sv, "");
  call.sizes = sizes;
  return parse_call(call, known);
}

Json operand_list(const std::vector<OperandSpec>& operands, std::span<const SizeRange> sizes) {
  Json list = Json::array();
  for (const OperandSpec& operand : operands) list.push_back(format_operand(operand, sizes));
  return list;
}

}  // namespace

ManifestEntry parse_manifest_line(std::string_view json, KnownOperations* known) {
  if (json.size() > kMaxManifestLineBytes) fail("the line is past the limit of 4 MiB");
  // The parser would take a NUL for the end of the text.
  if (json.find('\0') != std::string_view::npos) fail("not JSON: the line holds a NUL byte");
  const Json line = parse_fields(json);
  const std::vector<SizeRange> sizes = sizes_of(line);
  return {work_of(line, sizes, known),
          line.value("multi"sv, false),
          line.value("name"sv, ""),
          line.value("group"sv, ""),
          line.value("count"sv, std::uint64_t{1}),
          sizes};
}

std::string format_manifest_line(const ManifestEntry& entry) {
  Json line;
  if (!entry.name.empty()) line["name"] = entry.name;
  if (!entry.group.empty()) line["group"] = entry.group;
  if (const CallSpec* call = entry.call()) {
    const Operation& operation = Operation::of(call->operation);
    const ElementwiseOptions& options = operation.options;
    if (operation.builtin.empty()) {
      line["expr"] = operation.expression;
    } else {
      line["op"] = operation.builtin;
    }
    if (!operation.axes.empty()) line["axes"] = operation.axes;
    line["out"] = operand_list(call->outputs, entry.sizes);
    line["in"] = operand_list(call->inputs, entry.sizes);
    for (const SizeRange& size : entry.sizes)
      line["sizes"][size.name] = {size.least, size.greatest};
    if (!operation.kernel_name.empty()) line["kernel_name"] = operation.kernel_name;
    if (!options.preamble.empty()) line["preamble"] = options.preamble;
    if (options.exact) line["exact"] = true;
    if (options.fast_math) line["fast_math"] = true;
    if (entry.multi) line["multi"] = true;
  } else {
    line["source"] = entry.source()->text;
    if (entry.source()->fast_math) line["fast_math"] = true;
  }
  if (entry.count != 1) line["count"] = entry.count;
  return one_line(line);
}

}  // namespace kgen::codegen
