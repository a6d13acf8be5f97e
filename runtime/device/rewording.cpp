#include "runtime/device/rewording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "codegen/ops/cuda_names.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

bool has_any_of(std::string_view message, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(), [message](std::string_view phrase) {
    return message.find(phrase) != std::string_view::npos;
  });
}

/// The name that the message says is undeclared, or nothing.
std::string_view undeclared_name(std::string_view message) {
  if (!has_any_of(message, {"declar", "is undefined", "scope has no", "no member named",
                            "not name a type", "unknown type name"})) {
    return {};
  }
  const std::size_t start = message.find_first_not_of("'\":", message.find_first_of("'\""));
  if (start == std::string_view::npos) return {};
  return message.substr(start, message.find_first_of("'\"", start) - start);
}

/// Whether the message is that a number or an ordinary output is subscripted.
bool subscripts_one_element(std::string_view message) {
  return has_any_of(message, {"subscripted value is not an array", "neither array nor pointer",
                              "for array subscript", "must have pointer-to-object type",
                              "no operator \"[]\" matches"}) ||
         (has_any_of(message, {"subscript operator", "operator[]"}) &&
          has_any_of(message, {"Output<", "Complex<"}));
}

std::string without_internals(std::string_view message) {
  const std::size_t hint = message.find("; did you mean");
  if (hint != std::string_view::npos && has_any_of(lower_case(message.substr(hint)), {"kgen"})) {
    message = message.substr(0, hint);
  }
  std::string text(message);
  using Rename = std::pair<std::string_view, std::string_view>;
  for (const auto& [scope, shown] :
       {Rename{"kgen_language::user::", ""}, Rename{"kgen_language::", ""},
        Rename{"kgen::standard", "std"}}) {
    for (std::size_t at = 0; (at = text.find(scope, at)) != std::string::npos;) {
      text.replace(at, scope.size(), shown);
    }
  }
  return text;
}

}  // namespace

std::string reworded(std::string_view message) {
  if (has_any_of(message,
                 {"open source file", "no include path", "No such file", "file not found"})) {
    return "this header is not available. The names of <cmath>, <cfloat>, <climits>, <cstdint>, "
           "<limits>, <complex>, <cuComplex.h> and <math_constants.h> need no header; paste other "
           "code into the preamble";
  }
  const std::string_view name = undeclared_name(message);
  if (name.starts_with(codegen::kRefusedPrefix)) {
    return fmt::format(
        "{} is not allowed in an expression: the threads of a warp or block run it for different "
        "numbers of elements, so waiting for each other could hang",
        name.substr(codegen::kRefusedPrefix.size()));
  }
  if (name == "T") {
    return "there is no T: each operand has its own dtype. Write auto for a local, or decltype(x) "
           "for the type that x is read as";
  }
  if (name == "i" || name == "_ind") {
    return fmt::format(
        "there is no {}: the element's row-major position is index, its coordinate "
        "on axis d is coord(d), and that axis's length is extent(d)",
        name);
  }
  if (subscripts_one_element(message)) {
    return "this is one element, not an array: the operands are already at the position that is "
           "being computed. To read or write elsewhere, declare the operand with a [] for each "
           "subscript, as in \"x[]\"";
  }
  if (name == "half" || name.starts_with("__half") || name.starts_with("__float2half") ||
      name.starts_with("__nv_bfloat16")) {
    return fmt::format(
        "there is no {}: an f16 or bf16 operand is a float, and cast<f16>(x) rounds to f16", name);
  }
  // NVRTC puts names in double quotes, and the host's compilers in single ones.
  const bool from_host = message.find('"') == std::string_view::npos;
  if (from_host && codegen::is_gpu_only(name))
    return fmt::format("{} is GPU only; the host device does not have it", name);
  if (has_any_of(message, {"constraint in 'asm'", "constraints in an 'asm'", "' in asm",
                           "must specify a single register"})) {
    return "inline PTX is GPU only; put it under #ifdef __CUDA_ARCH__";
  }
  return without_internals(message);
}

}  // namespace kgen::runtime
