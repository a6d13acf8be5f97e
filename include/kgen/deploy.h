/* The part of the C API that compiles ahead of time: bundles, and kernels for another runtime. The
 * rules at the top of kgen.h hold here. Only kgen_context_preload_bundle needs a GPU.
 */
#ifndef KGEN_DEPLOY_H_
#define KGEN_DEPLOY_H_

#include "kgen/kgen.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_bundle kgen_bundle; /* Compiled kernels in memory. */
typedef struct kgen_export kgen_export; /* A call as cubins and launches. */

/* Bundles. */

/* The manifest line that asks for a call's kernels, or a line for each launch if an input overlaps
 * an output. An address of 0 is taken to be aligned and apart. Free it with kgen_text_free. */
KGEN_API kgen_error* kgen_manifest_line(const kgen_operation* operation, const kgen_operand* inputs,
                                        size_t input_count, const kgen_operand* outputs,
                                        size_t output_count, char** text);

/* The same for the operands of kgen_run_many. */
KGEN_API kgen_error* kgen_manifest_lines(const kgen_operation* operation,
                                         const kgen_operand* inputs, size_t input_count,
                                         const kgen_operand* outputs, size_t output_count,
                                         size_t set_count, char** text);

/* Compiles manifest lines for `arches`, such as "sm_80,sm_90", as `kgen warm --bundle` does. */
KGEN_API kgen_error* kgen_bundle_build(const kgen_engine* engine, const char* const* lines,
                                       size_t line_count, const char* arches, kgen_bundle** bundle);

enum { KGEN_NO_COPY = 1 }; /* The bytes outlive the engines that use them, and do not change. */

/* Checks all of the bytes, and refuses any but one whole, intact bundle. */
KGEN_API kgen_error* kgen_bundle_open(const void* bytes, size_t size, uint32_t flags,
                                      kgen_bundle** bundle);

/* The bytes live as long as the handle. */
KGEN_API const void* kgen_bundle_data(const kgen_bundle* bundle);
KGEN_API size_t kgen_bundle_size(const kgen_bundle* bundle);

/* Writes the whole file or nothing, and replaces no file that is not a bundle. */
KGEN_API kgen_error* kgen_bundle_save(const kgen_bundle* bundle, const char* path);
KGEN_API void kgen_bundle_free(kgen_bundle* bundle);

/* The engine searches the bundle from now on. The second also loads its kernels onto the device. */
KGEN_API kgen_error* kgen_engine_add_bundle(const kgen_engine* engine, const kgen_bundle* bundle);
KGEN_API kgen_error* kgen_context_preload_bundle(const kgen_context* context,
                                                 const kgen_bundle* bundle);

/* Exports. Launching their kernels in order does the call, with no kgen present. What they point
 * to lives as long as the handle. */

enum { KGEN_EXPORT_GENERAL = 1 }; /* The slower kernel that takes any alignment. */

typedef struct kgen_export_options {
  uint32_t size;
  uint32_t flags;
  int32_t multiprocessors; /* To size the grids for; 128 by default. */
  uint32_t set_count;      /* Unless 0, the operands are those of kgen_run_many. */
} kgen_export_options;

typedef struct kgen_exported_launch {
  uint32_t size;
  uint32_t patch_count;
  const char* symbol;
  const void* cubin;
  size_t cubin_bytes;
  const void* arguments; /* The kernel's one parameter. Copy it, and apply the patches. */
  size_t argument_bytes;
  uint32_t blocks[3];
  uint32_t threads[3];
  uint64_t shared_bytes;
} kgen_exported_launch;

/* For a view, the address of its first element plus `add` must be written at byte `at`. A scalar's
 * value is there already, and may be changed. */
typedef struct kgen_exported_patch {
  uint32_t size;
  int32_t kind;        /* KGEN_OPERAND_VIEW or KGEN_OPERAND_SCALAR */
  const char* operand; /* "kgen_scratch" is the scratch memory. A built-in has in0, in1 and out0. */
  size_t at;
  size_t bytes;
  int64_t add;
} kgen_exported_patch;

/* An address counts only for its alignment and overlaps, and may be 0. */
KGEN_API kgen_error* kgen_export_create(const kgen_engine* engine, const kgen_operation* operation,
                                        const kgen_operand* inputs, size_t input_count,
                                        const kgen_operand* outputs, size_t output_count,
                                        const char* arch, const kgen_export_options* options,
                                        kgen_export** exported);
KGEN_API void kgen_export_free(kgen_export* exported);

/* The text of launch.json, which also says how each array must be aligned, and what may overlap. */
KGEN_API const char* kgen_export_json(const kgen_export* exported);

/* Writes that and the cubins to a folder that is new, is empty or holds only an earlier export. */
KGEN_API kgen_error* kgen_export_save(const kgen_export* exported, const char* folder);

/* Device memory that the launches need, aligned to 256 bytes. */
KGEN_API size_t kgen_export_scratch_bytes(const kgen_export* exported);

/* Where in it a 32-bit word lies that a failed operation makes non-zero, or -1 if it cannot fail.
 */
KGEN_API int64_t kgen_export_check_offset(const kgen_export* exported);

KGEN_API size_t kgen_export_launch_count(const kgen_export* exported);
KGEN_API kgen_error* kgen_export_launch(const kgen_export* exported, size_t index,
                                        kgen_exported_launch* launch);
KGEN_API kgen_error* kgen_export_patch(const kgen_export* exported, size_t launch, size_t index,
                                       kgen_exported_patch* patch);

#ifdef __cplusplus
}
#endif

#endif
