/* y = a * transpose(x) + b from C, as a call and then as a prepared call.
 *
 *     cc -std=c99 main.c $(pkg-config --cflags --libs kgen) && ./a.out [host|cuda]
 */
#include <kgen/kgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 3, COLUMNS = 4, NO_GPU = 77 };

static const float x[COLUMNS][ROWS] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {9, 10, 11}};
static const float b[COLUMNS] = {100, 200, 300, 400};

static void check(kgen_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "error %d: %s\n", (int)kgen_error_code(error), kgen_error_message(error));
  kgen_error_free(error);
  exit(EXIT_FAILURE);
}

/* The GPU if there is one, unless the argument says otherwise. */
static int32_t choose_device(const char* wanted) {
  int32_t gpus = 0;
  if (strcmp(wanted, "host") != 0) check(kgen_gpu_count(&gpus));
  if (gpus == 0 && strcmp(wanted, "cuda") == 0) {
    fputs("there is no GPU\n", stderr);
    exit(NO_GPU);
  }
  return gpus > 0 ? 0 : KGEN_HOST;
}

static kgen_buffer* upload(const kgen_context* context, const void* values, size_t bytes) {
  kgen_buffer* buffer;
  check(kgen_buffer_create(context, bytes, KGEN_MEMORY_DEFAULT, &buffer));
  check(kgen_copy_bytes(context, kgen_buffer_data(buffer), values, bytes));
  return buffer;
}

/* Prints the result, and counts the elements that a plain loop disagrees with. */
static int count_wrong(const kgen_context* context, const kgen_buffer* result, float a) {
  float y[ROWS][COLUMNS];
  int wrong = 0;
  check(kgen_copy_bytes(context, y, kgen_buffer_data(result), sizeof y));
  for (int i = 0; i < ROWS; ++i) {
    for (int j = 0; j < COLUMNS; ++j) {
      printf("%g%c", y[i][j], j + 1 < COLUMNS ? ' ' : '\n');
      wrong += y[i][j] != a * x[j][i] + b[j];
    }
  }
  return wrong;
}

int main(int argc, char** argv) {
  const int32_t device = choose_device(argc > 1 ? argv[1] : "");
  kgen_engine* engine;
  kgen_context* context;
  check(kgen_engine_create(NULL, &engine));
  check(kgen_context_create(engine, device, NULL, &context));

  const char* input_names[] = {"a", "x", "b"};
  const char* output_names[] = {"y"};
  kgen_operation* axpb;
  check(kgen_operation_create("y = a * x + b", input_names, 3, output_names, 1, NULL, &axpb));

  kgen_buffer* x_buffer = upload(context, x, sizeof x);
  kgen_buffer* b_buffer = upload(context, b, sizeof b);
  kgen_buffer* y_buffer;
  check(kgen_buffer_create(context, sizeof x, KGEN_MEMORY_DEFAULT, &y_buffer));

  float a = 2;
  const int64_t shape[] = {ROWS, COLUMNS};
  const int64_t transposed[] = {1, ROWS};
  kgen_operand inputs[] = {
      kgen_scalar(KGEN_F32, &a),
      kgen_view(kgen_buffer_data(x_buffer), device, KGEN_F32, 2, shape, transposed),
      kgen_view(kgen_buffer_data(b_buffer), device, KGEN_F32, 1, &shape[1], NULL),
  };
  kgen_operand y = kgen_view(kgen_buffer_data(y_buffer), device, KGEN_F32, 2, shape, NULL);
  check(kgen_run(context, axpb, inputs, 3, &y, 1));
  int wrong = count_wrong(context, y_buffer, a);

  /* A prepared call skips planning, and takes new scalars and addresses. */
  kgen_prepared* prepared;
  check(kgen_prepare(context, axpb, inputs, 3, &y, 1, &prepared));
  a = -0.5f;
  inputs[0] = kgen_scalar(KGEN_F32, &a);
  check(kgen_run_prepared(context, prepared, inputs, 3, &y, 1));
  wrong += count_wrong(context, y_buffer, a);

  uint64_t compiled;
  check(kgen_engine_counter(engine, "compiled", &compiled));
  printf("wrong: %d, compiled: %d\n", wrong, (int)compiled);

  kgen_prepared_free(prepared);
  kgen_buffer_free(y_buffer);
  kgen_buffer_free(b_buffer);
  kgen_buffer_free(x_buffer);
  kgen_operation_free(axpb);
  kgen_context_free(context);
  kgen_engine_free(engine);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
