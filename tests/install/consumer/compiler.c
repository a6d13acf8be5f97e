/* What a compiler asks of the C API: a batch of a multi-tensor call, an event, a bundle and an
 * export. The process ends at once, so nothing is freed. */
#include <kgen/deploy.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  kgen_operation* negate;
  kgen_operand in[2];
  kgen_operand out[2];
} Calls;

static void check(kgen_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", kgen_error_message(error));
  exit(1);
}

static kgen_error* queue_calls(void* data, const kgen_context* recorder) {
  const Calls* calls = data;
  return kgen_run_many(recorder, calls->negate, calls->in, 1, calls->out, 1, 2);
}

static void run_as_batch(const kgen_engine* engine, Calls* calls) {
  kgen_context* context = NULL;
  kgen_batch* batch = NULL;
  kgen_event* event = NULL;
  check(kgen_context_create(engine, KGEN_HOST, NULL, &context));
  check(kgen_batch_record(context, queue_calls, calls, &batch));
  check(kgen_run_batch(context, batch));
  check(kgen_event_record(context, &event));
  check(kgen_event_wait(event));
}

int main(void) {
  const float x[2] = {1, 2};
  float y[2] = {0, 0};
  const int64_t one = 1;
  kgen_engine* engine = NULL;
  Calls calls;
  check(kgen_engine_create(NULL, &engine));
  check(kgen_operation_builtin("negative", NULL, &calls.negate));
  for (int i = 0; i < 2; ++i) {
    calls.in[i] = kgen_view(x + i, KGEN_HOST, KGEN_F32, 1, &one, NULL);
    calls.out[i] = kgen_view(y + i, KGEN_HOST, KGEN_F32, 1, &one, NULL);
  }
  run_as_batch(engine, &calls);

  char* line = NULL;
  kgen_bundle* bundle = NULL;
  kgen_export* exported = NULL;
  check(kgen_manifest_line(calls.negate, calls.in, 1, calls.out, 1, &line));
  check(kgen_bundle_build(engine, (const char* const*)&line, 1, "sm_90", &bundle));
  check(kgen_export_create(engine, calls.negate, calls.in, 1, calls.out, 1, "sm_90", NULL,
                           &exported));
  return y[0] != -1 || y[1] != -2 || kgen_bundle_size(bundle) == 0 ||
         kgen_export_launch_count(exported) != 1;
}
