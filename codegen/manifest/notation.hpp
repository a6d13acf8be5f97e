// The notation for operands that the command line, manifests, messages and logs share.
//
//     operand = [name {"[]"} "="] dtype (view | "(" number ")")
//     view    = list [":" list] ["+" product]              shape, strides, offset
//     list    = "[" [product {"," product}] "]"
//     product = factor {"*" factor}
//     factor  = integer | ["-"] size                       a name from a manifest line's "sizes"
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codegen/manifest/call_spec.hpp"

namespace kgen::codegen {

/// Throws InvalidArgument for bad syntax, a passed limit or a view that leaves its storage.
OperandSpec parse_operand(std::string_view text, std::span<const SizeRange> sizes = {});

/// The shortest spelling: dense strides and a zero offset are left out. An operand with a
/// formula needs the sizes that it was read with.
std::string format_operand(const OperandSpec& operand, std::span<const SizeRange> sizes = {});

/// Names unnamed operands by a prefix and their position, as in `in0`, and returns all the
/// declarations.
std::vector<std::string> complete_names(std::vector<OperandSpec>& operands, const char* prefix);

/// A call as people write it.
struct CallText {
  std::string operation;  ///< A built-in's name or an expression.
  bool is_builtin = false;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  ElementwiseOptions options;
  std::optional<std::vector<int>> axes{};
  std::string kernel_name{};
  std::span<const SizeRange> sizes{};
};

/// Operations made for earlier calls, by their text. A long manifest repeats a few of them, and
/// making one costs as much as reading the rest of its line.
using KnownOperations = std::unordered_map<std::string, Elementwise>;

/// Throws InvalidArgument. Whether the shapes fit together is left to `lower`.
CallSpec parse_call(const CallText& text, KnownOperations* known = nullptr);

}  // namespace kgen::codegen
