// Operations, and running, preparing and inspecting calls of them.
#include "kgen/inspection.hpp"
#include "runtime/c_api/operands.hpp"

namespace kgen::c_api {
namespace {

ElementwiseOptions elementwise_options_of(const kgen_operation_options& given) {
  check_flags(given.flags, KGEN_FAST_MATH | KGEN_EXACT);
  return {.preamble = given.preamble != nullptr ? given.preamble : "",
          .exact = (given.flags & KGEN_EXACT) != 0,
          .fast_math = (given.flags & KGEN_FAST_MATH) != 0};
}

std::vector<std::string> operand_names_of(const char* const* names, std::size_t count,
                                          const char* role) {
  if (count > kMaxOperands) fail("{} {} are over the limit of {}", count, role, kMaxOperands);
  return strings_of(names, count, role);
}

std::string inspected(const Inspection& inspection, std::int32_t what) {
  switch (what) {
    case KGEN_INSPECT_SOURCE:
      return inspection.source();
    case KGEN_INSPECT_PTX:
      return inspection.ptx();
    case KGEN_INSPECT_PLAN:
      return inspection.explain();
    case KGEN_INSPECT_PLAN_JSON:
      return inspection.explain_json();
    default:
      fail("`what` is {}, which is none of the KGEN_INSPECT_ constants", what);
  }
}

std::vector<kgen_operand> copy_of(const kgen_operand* items, std::size_t count, const char* name) {
  std::vector<kgen_operand> copy(count);
  for (std::size_t i = 0; i < count; ++i) copy[i] = operand_at(items, i, name);
  return copy;
}

/// Not inlined, so that only a call with many operands takes the stack that they need.
template <std::size_t Room>
[[gnu::noinline]] void convert_and_run(const Context& context, const Elementwise& operation,
                                       const kgen_operand* inputs, std::size_t input_count,
                                       const kgen_operand* outputs, std::size_t output_count) {
  const Inputs<Room> in(inputs, input_count, "inputs");
  const Views<Room> out(outputs, output_count, "outputs");
  context.run(operation, in.list(), out.list());
}

}  // namespace

extern "C" {

KGEN_API kgen_error* kgen_operation_create(const char* expression, const char* const* inputs,
                                           size_t input_count, const char* const* outputs,
                                           size_t output_count,
                                           const kgen_operation_options* options,
                                           kgen_operation** operation) {
  return create(operation, "operation", [&] {
    return Elementwise{required(expression, "expression"),
                       operand_names_of(inputs, input_count, "inputs"),
                       operand_names_of(outputs, output_count, "outputs"),
                       elementwise_options_of(options_or_defaults(options))};
  });
}

KGEN_API kgen_error* kgen_operation_builtin(const char* name, const kgen_operation_options* options,
                                            kgen_operation** operation) {
  return create(operation, "operation", [&] {
    return Elementwise::builtin(required(name, "name"),
                                elementwise_options_of(options_or_defaults(options)));
  });
}

KGEN_API kgen_error* kgen_operation_over(const kgen_operation* operation, const std::int32_t* axes,
                                         size_t axis_count, kgen_operation** result) {
  return create(result, "result", [&] {
    if (axis_count > kMaxRank) fail("{} axes are over the limit of {}", axis_count, kMaxRank);
    return unwrap(operation, "operation")
        .over({axis_count != 0 ? required(axes, "axes") : axes, axis_count});
  });
}

KGEN_API kgen_error* kgen_operation_named(const kgen_operation* operation, const char* kernel_name,
                                          kgen_operation** named) {
  return create(named, "named", [&] {
    return unwrap(operation, "operation").named(required(kernel_name, "kernel_name"));
  });
}

KGEN_API void kgen_operation_free(kgen_operation* operation) {
  delete operation;
}

KGEN_API kgen_error* kgen_run(const kgen_context* context, const kgen_operation* operation,
                              const kgen_operand* inputs, size_t input_count,
                              const kgen_operand* outputs, size_t output_count) {
  return guarded([&] {
    const bool few = input_count <= kFewOperands && output_count <= kFewOperands;
    const auto run = few ? convert_and_run<kFewOperands> : convert_and_run<kMaxOperands>;
    run(unwrap(context, "context"), unwrap(operation, "operation"), inputs, input_count, outputs,
        output_count);
  });
}

KGEN_API kgen_error* kgen_run_many(const kgen_context* context, const kgen_operation* operation,
                                   const kgen_operand* inputs, size_t input_count,
                                   const kgen_operand* outputs, size_t output_count,
                                   size_t set_count) {
  return guarded([&] {
    unwrap(context, "context")
        .run_many(unwrap(operation, "operation"),
                  to_sets(inputs, input_count, outputs, output_count, set_count));
  });
}

KGEN_API kgen_error* kgen_copy(const kgen_context* context, const kgen_operand* target,
                               const kgen_operand* source) {
  return guarded([&] {
    const Views<1> to(target, 1, "target");
    const Views<1> from(source, 1, "source");
    unwrap(context, "context").copy(to.list().front(), from.list().front());
  });
}

KGEN_API kgen_error* kgen_prepare(const kgen_context* context, const kgen_operation* operation,
                                  const kgen_operand* inputs, size_t input_count,
                                  const kgen_operand* outputs, size_t output_count,
                                  kgen_prepared** prepared) {
  return create(prepared, "prepared", [&] {
    const Inputs<kFewOperands> in(inputs, input_count, "inputs");
    const Views<kFewOperands> out(outputs, output_count, "outputs");
    return kgen_prepared{
        unwrap(context, "context").prepare(unwrap(operation, "operation"), in.list(), out.list()),
        copy_of(inputs, input_count, "inputs"), copy_of(outputs, output_count, "outputs")};
  });
}

KGEN_API kgen_error* kgen_run_prepared(const kgen_context* context, const kgen_prepared* prepared,
                                       const kgen_operand* inputs, size_t input_count,
                                       const kgen_operand* outputs, size_t output_count) {
  return guarded([&] {
    const Converted<Argument, to_argument> in(inputs, input_count, "inputs");
    const Converted<void*, to_output_pointer> out(outputs, output_count, "outputs");
    const kgen_prepared& call = *required(prepared, "prepared");
    require_same_layouts(inputs, input_count, call.inputs, "inputs");
    require_same_layouts(outputs, output_count, call.outputs, "outputs");
    unwrap(context, "context").run(call.value, in.list(), out.list());
  });
}

KGEN_API void kgen_prepared_free(kgen_prepared* prepared) {
  delete prepared;
}

KGEN_API kgen_error* kgen_inspect(const kgen_engine* engine, const kgen_operation* operation,
                                  const kgen_operand* inputs, size_t input_count,
                                  const kgen_operand* outputs, size_t output_count,
                                  const char* arch, int32_t what, char** text) {
  return guarded([&] {
    *required(text, "text") = nullptr;
    const Inputs<kFewOperands> in(inputs, input_count, "inputs");
    const Views<kFewOperands> out(outputs, output_count, "outputs");
    const Inspection inspection(unwrap(engine, "engine"), unwrap(operation, "operation"), in.list(),
                                out.list(), {required(arch, "arch")});
    *text = new_text(inspected(inspection, what));
  });
}

KGEN_API void kgen_text_free(char* text) {
  delete[] text;
}

}  // extern "C"
}  // namespace kgen::c_api
