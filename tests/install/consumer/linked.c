/* Serves calls.jsonl from the bundle that is linked in, with no cache, compiler or fallback. */
#include <kgen/deploy.h>
#include <stdio.h>

#include "kernels.h"

int main(int argc, char** argv) {
  kgen_engine_options options = {
      .size = sizeof options, .flags = KGEN_DENY_FALLBACK, .cache_dir = "off", .nvrtc = "/nowhere"};
  kgen_engine* engine = NULL;
  kgen_bundle* bundle = NULL;
  kgen_error* error = kgen_engine_create(&options, &engine);
  if (!error) error = kgen_bundle_open(kernels, kernels_size, KGEN_NO_COPY, &bundle);
  if (!error) error = kgen_engine_add_bundle(engine, bundle);
  if (!error) error = kgen_engine_preload(engine, argv[argc - 1], "sm_90");
  fputs(kgen_error_message(error), stderr);
  return kgen_error_code(error);
}
