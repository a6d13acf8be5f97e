/* The header is strict C99, and its structs lie as bindings have copied them. */
#include <stdio.h>

#include "kgen/deploy.h"
#include "kgen/kgen.h"

static int failures = 0;

static void expect(int condition, const char* text, int line) {
  if (condition) return;
  fprintf(stderr, "line %d: expected %s\n", line, text);
  ++failures;
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)

/* These may gain fields at the end, and must change in no other way. */
static void test_layouts(void) {
  EXPECT(sizeof(kgen_operand) == 568);
  EXPECT(offsetof(kgen_operand, kind) == 4);
  EXPECT(offsetof(kgen_operand, dtype) == 8);
  EXPECT(offsetof(kgen_operand, flags) == 12);
  EXPECT(offsetof(kgen_operand, device) == 16);
  EXPECT(offsetof(kgen_operand, memory) == 20);
  EXPECT(offsetof(kgen_operand, rank) == 24);
  EXPECT(offsetof(kgen_operand, struct_bytes) == 28);
  EXPECT(offsetof(kgen_operand, address) == 32);
  EXPECT(offsetof(kgen_operand, value) == 40);
  EXPECT(offsetof(kgen_operand, shape) == 56);
  EXPECT(offsetof(kgen_operand, strides) == 312);
  EXPECT(sizeof(kgen_engine_options) == 112 && offsetof(kgen_engine_options, log_data) == 104);
  EXPECT(sizeof(kgen_context_options) == 24 && offsetof(kgen_context_options, native_stream) == 16);
  EXPECT(sizeof(kgen_context_info) == 32 && offsetof(kgen_context_info, native_stream) == 24);
  EXPECT(sizeof(kgen_memory_usage) == 48 && offsetof(kgen_memory_usage, device_total) == 40);
  EXPECT(sizeof(kgen_operation_options) == 16 && offsetof(kgen_operation_options, preamble) == 8);
  EXPECT(sizeof(kgen_grid) == 32 && offsetof(kgen_grid, threads) == 20);
}

/* There is nothing here to catch an exception: one that got through would end the program. */
static void test_a_call_and_an_error(void) {
  const kgen_engine_options options = {.size = sizeof options, .cache_dir = "off"};
  kgen_engine* engine;
  kgen_context* context;
  EXPECT(kgen_engine_create(&options, &engine) == NULL);
  EXPECT(kgen_context_create(engine, KGEN_HOST, NULL, &context) == NULL);
  kgen_engine_free(engine);

  const int16_t x[3] = {1, -2, 3};
  double y[3] = {0};
  const kgen_operand source =
      kgen_view(x + 2, KGEN_HOST, KGEN_I16, 1, (int64_t[]){3}, (int64_t[]){-1});
  kgen_operand target = kgen_view(y, KGEN_HOST, KGEN_F64, 1, (int64_t[]){3}, NULL);
  EXPECT(kgen_copy(context, &target, &source) == NULL);
  EXPECT(y[0] == 3 && y[1] == -2 && y[2] == 1);

  target.shape[0] = 2;
  kgen_error* error = kgen_copy(context, &target, &source);
  kgen_context_free(context);
  EXPECT(kgen_error_code(error) == KGEN_INVALID_ARGUMENT);
  EXPECT(strstr(kgen_error_message(error), "broadcast") != NULL);
  kgen_error_free(error);
}

int main(void) {
  test_layouts();
  test_a_call_and_an_error();
  return failures != 0;
}
