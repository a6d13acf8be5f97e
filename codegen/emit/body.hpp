// The body of a kernel: what it computes for one element, whatever the layout.
#pragma once

#include <span>
#include <string>

#include "codegen/emit/embedded.hpp"
#include "codegen/ops/operation.hpp"
#include "kgen/dtype.hpp"

namespace kgen::codegen {

/// The type in namespace `kgen` of a kernel that holds one stored element, such as "f16".
std::string_view storage_type(Dtype dtype);

/// The start of a kernel's source: the parts of the prelude that it needs, the user's preamble and,
/// in the global namespace,
///
///     struct kgen_element {
///       static __device__ void apply(kgen::f16 input..., kgen::Slot<kgen::f32>& output...);
///     };
///
/// Inputs arrive as stored. `Slot<T>` is `{T value; bool assigned;}`, and `apply` sets both when
/// the expression assigns. If the operation needs one, an ElementIndex of
/// templates/access/element_index.cuh comes first. An indexed operand arrives as an Array of
/// templates/access/indexed.cuh. Throws InvalidArgument if a built-in refuses the
/// dtypes.
std::string render_body(const Operation& operation, std::span<const Dtype> inputs,
                        std::span<const Dtype> outputs, SourceForm form = SourceForm::Full);

/// Puts line numbers into the `#line` directives that end the user's text in a finished source.
std::string number_lines(std::string_view source);

}  // namespace kgen::codegen
