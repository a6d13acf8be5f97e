// Puts a kernel's source together. In order it has: a summary, the prelude, the body, the
// templates, the declarations of namespace `kgen::call`, and the `__global__` function.
#pragma once

#include <fmt/format.h>

#include "codegen/emit/embedded.hpp"
#include "codegen/emit/program.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Source as a cache key sees it: with no comments, line numbers, blank lines or indentation.
std::string without_comments(std::string_view source);

/// An operand's object inside a template that derives from its type: `Wrapper<Type>{{values}}`.
inline std::string wrapped(std::string_view wrapper, std::string_view object) {
  const std::size_t brace = object.find('{');
  return fmt::format("{}<{}>{{{}}}", wrapper, object.substr(0, brace), object.substr(brace));
}

/// A family says through this which templates it uses, and how it calls them.
class KernelWriter {
 public:
  KernelWriter(const Operation& operation, const Plan& plan);

  const Operation& operation() const noexcept { return operation_; }

  /// Files of templates/, each after those that it needs. Naming one again does nothing.
  void include(std::initializer_list<std::string_view> files) {
    for (const std::string_view file : files) {
      if (std::find(templates_.begin(), templates_.end(), file) == templates_.end())
        templates_.push_back(file);
    }
  }

  /// A line of the summary, a declaration after the arguments' structs, or a line of the kernel.
  void add_summary(std::string_view line) { summary_ += fmt::format("// {}\n", line); }
  void add_type(std::string_view line) { types_ += fmt::format("{}\n", line); }
  void add_local(std::string_view line) { locals_ += fmt::format("  {}\n", line); }

  /// The type and the value of an operand's offset map. One past the last operand means `index`.
  struct Map {
    std::string type;
    std::string value;
  };
  Map map_of(std::size_t operand) const;

  /// The object for an operand that goes straight between global memory and registers. `load`
  /// overrides the template that its access implies.
  std::string direct_operand(std::size_t operand, std::string_view load = {}) const;

  /// Ends the kernel with `start`, such as "tiled<...>(tile", and then an object for each operand.
  void call(std::string_view start, std::vector<std::string> operands);

  Program finish(std::string_view family, SourceForm form) const;

  // What a family may set before it asks for operands.
  std::string pointer_owner =
      "arguments";             ///< The object that holds the pointers and the geometry.
  std::string affine_wrapper;  ///< A type that each Affine map is wrapped in.
  bool uses_barriers = false;
  unsigned cluster_blocks = 1;
  unsigned min_blocks = 1;  ///< Blocks that must fit on a multiprocessor, which bounds registers.

 private:
  std::string name_of(std::size_t operand) const;
  std::string indexed_arguments(std::size_t operand) const;
  std::string indexed_values(std::size_t operand) const;
  std::string field_name(const Field& field) const;
  std::string declare_struct(std::string_view name, std::span<const Field> fields) const;
  std::string exact_geometry() const;

  const Operation& operation_;
  const Plan& plan_;
  bool is_called_;  ///< The expression is not inlined.
  std::vector<std::string_view> templates_;
  std::string summary_;
  std::string types_;
  std::string locals_;
};

}  // namespace kgen::codegen
