/* The C99 API, for C programs and for bindings. Throughout:
 *
 * - A function that can fail returns null, or an error that the caller frees. On failure it sets a
 *   handle or text that it would have made to null, and leaves any other result as it was.
 * - Handles may be used from any thread, and freed in any order. Freeing null does nothing.
 * - Arguments are borrowed for the call. An operand's memory must outlive the work queued on it.
 * - Zero a struct and set its `size` to its sizeof, also where it takes a result. Structs grow only
 *   at the end, and zero is each new field's default. Null options mean the defaults.
 */
#ifndef KGEN_KGEN_H_
#define KGEN_KGEN_H_

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kgen/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_error kgen_error;
typedef struct kgen_engine kgen_engine;       /* Settings, compilers and caches. */
typedef struct kgen_context kgen_context;     /* A device and a stream of work on it. */
typedef struct kgen_buffer kgen_buffer;       /* Owns memory. */
typedef struct kgen_operation kgen_operation; /* What to compute for each element. */
typedef struct kgen_prepared kgen_prepared;   /* A call with its layout fixed and kernel loaded. */
typedef struct kgen_module kgen_module;       /* A user's CUDA source, loaded. */
typedef struct kgen_batch kgen_batch;         /* Recorded work: on a GPU, one CUDA graph. */
typedef struct kgen_event kgen_event;         /* A point in a stream's work. */

/* Errors. Later versions may add codes. */

enum {
  KGEN_OK = 0,
  KGEN_INVALID_ARGUMENT = 1, /* The call, a setting or a file is wrong. Nothing was written. */
  KGEN_COMPILE_ERROR = 2,    /* The caller's code does not compile. */
  KGEN_UNAVAILABLE = 3,      /* A GPU, driver or compiler is missing or forbidden. */
  KGEN_DEVICE_ERROR = 4,     /* The driver reported a failure. */
  KGEN_OUT_OF_MEMORY = 5,    /* On the device or the host. The context stays usable. */
  KGEN_CHECK_FAILED = 6,     /* A kgen_check was false in earlier work. Likewise. */
  KGEN_INTERNAL_ERROR = 7    /* Anything else. */
};

/* For null, KGEN_OK and "". The message lives as long as the error. */
KGEN_API int32_t kgen_error_code(const kgen_error* error);
KGEN_API const char* kgen_error_message(const kgen_error* error);
KGEN_API void kgen_error_free(kgen_error* error);

/* Operands. */

enum { KGEN_MAX_RANK = 32, KGEN_MAX_OPERANDS = 64 };

/* A device is a GPU's ordinal, or this: the host device, which runs the same kernels slowly. */
enum { KGEN_HOST = -1 };

enum {
  KGEN_BOOL = 0,
  KGEN_I8 = 1,
  KGEN_I16 = 2,
  KGEN_I32 = 3,
  KGEN_I64 = 4,
  KGEN_U8 = 5,
  KGEN_U16 = 6,
  KGEN_U32 = 7,
  KGEN_U64 = 8,
  KGEN_F8E4M3 = 9,
  KGEN_F8E5M2 = 10,
  KGEN_F16 = 11,
  KGEN_BF16 = 12,
  KGEN_F32 = 13,
  KGEN_F64 = 14,
  KGEN_C64 = 15,
  KGEN_C128 = 16
};

/* Bytes in one element, or 0 if there is no such dtype. */
KGEN_API size_t kgen_dtype_size(int32_t dtype);

enum {
  KGEN_MEMORY_DEFAULT = 0, /* A GPU's own memory, or on KGEN_HOST ordinary host memory. */
  KGEN_MEMORY_PINNED = 1,  /* Page-locked host memory, which every device can address. */
  KGEN_MEMORY_MANAGED = 2  /* Unified memory, which every device can address. */
};

enum {
  KGEN_OPERAND_VIEW = 1,   /* A strided array in memory. */
  KGEN_OPERAND_SCALAR = 2, /* One value of `dtype`. A new value never causes a compile. */
  KGEN_OPERAND_STRUCT = 3  /* For kgen_launch: `struct_bytes` at `address`, passed by value. */
};

enum { KGEN_READ_ONLY = 1 };

/* It holds no pointer, so it may lie in a garbage collector's memory. The items of an array must
 * all have one `size`, which is also the distance between them. */
typedef struct kgen_operand {
  uint32_t size;
  int32_t kind;
  int32_t dtype;
  uint32_t flags; /* A KGEN_READ_ONLY view is refused as an output. */
  int32_t device;
  int32_t memory;
  int32_t rank;
  uint32_t struct_bytes;
  uint64_t address;               /* Of the first element. */
  uint8_t value[16];              /* A scalar, as it would lie in memory. */
  int64_t shape[KGEN_MAX_RANK];   /* Slowest axis first. */
  int64_t strides[KGEN_MAX_RANK]; /* In elements. Zero and negative ones are allowed. */
} kgen_operand;

/* A view of a device's default memory; with null strides, a dense row-major one. This and the next
 * are inline because an exported function could not return a struct that grows. They check nothing:
 * the call that takes the operand does. */
static inline kgen_operand kgen_view(const void* data, int32_t device, int32_t dtype, int32_t rank,
                                     const int64_t* shape, const int64_t* strides) {
  kgen_operand view;
  uint64_t dense = 1;
  int32_t axis = rank > 0 && rank <= KGEN_MAX_RANK ? rank : 0;
  memset(&view, 0, sizeof view);
  view.size = sizeof view;
  view.kind = KGEN_OPERAND_VIEW;
  view.dtype = dtype;
  view.device = device;
  view.rank = rank;
  view.address = (uintptr_t)data;
  while (axis-- > 0) {
    view.shape[axis] = shape[axis];
    view.strides[axis] = strides ? strides[axis] : (int64_t)dense;
    if (shape[axis] > 1) dense *= (uint64_t)shape[axis];
  }
  return view;
}

static inline kgen_operand kgen_scalar(int32_t dtype, const void* element) {
  kgen_operand scalar;
  memset(&scalar, 0, sizeof scalar);
  scalar.size = sizeof scalar;
  scalar.kind = KGEN_OPERAND_SCALAR;
  scalar.dtype = dtype;
  memcpy(scalar.value, element, kgen_dtype_size(dtype));
  return scalar;
}

/* These describe a DLTensor or DLManagedTensor, and a DLManagedTensorVersioned. The tensor stays
 * the caller's, on failure too: its deleter is never called. */
KGEN_API kgen_error* kgen_from_dlpack(const void* tensor, kgen_operand* view);
KGEN_API kgen_error* kgen_from_dlpack_versioned(const void* tensor, kgen_operand* view);

/* Engines. They touch no GPU. */

enum { KGEN_COMPILE_ALLOW = 1, KGEN_COMPILE_WARN = 2, KGEN_COMPILE_DENY = 3 };
enum { KGEN_LOG_OFF = 1, KGEN_LOG_WARN = 2, KGEN_LOG_INFO = 3, KGEN_LOG_DEBUG = 4 };
enum {
  KGEN_IGNORE_ENVIRONMENT = 1,
  KGEN_DENY_FALLBACK = 2 /* As KGEN_FALLBACK=deny: a call gets its own kernel, or an error. */
};

/* A field left zero takes the environment variable beside it, else the default. */
typedef struct kgen_engine_options {
  uint32_t size;
  uint32_t flags;             /* KGEN_IGNORE_ENVIRONMENT, KGEN_DENY_FALLBACK */
  int32_t compile;            /* KGEN_COMPILE */
  int32_t log_level;          /* KGEN_LOG */
  const char* cache_dir;      /* KGEN_CACHE_DIR */
  uint64_t cache_max_size;    /* KGEN_CACHE_MAX_SIZE, in bytes */
  uint64_t cache_max_entries; /* KGEN_CACHE_MAX_ENTRIES */
  uint64_t lru_entries;       /* KGEN_LRU_ENTRIES */
  const char* const* bundles; /* KGEN_BUNDLES */
  size_t bundle_count;
  const char* record;        /* KGEN_RECORD */
  const char* remote;        /* KGEN_REMOTE */
  const char* remote_secret; /* KGEN_REMOTE_SECRET */
  const char* nvrtc;         /* KGEN_NVRTC */
  /* Receives the log in place of stderr: from any thread, one message at a time, until the engine
   * and all that was made from it are freed. It must return, and must not call kgen. */
  void (*log)(void* log_data, int32_t level, const char* message);
  void* log_data;
} kgen_engine_options;

KGEN_API kgen_error* kgen_engine_create(const kgen_engine_options* options, kgen_engine** engine);
KGEN_API void kgen_engine_free(kgen_engine* engine);

/* Brings into memory the kernels of a manifest or bundle for `arch`, such as "sm_90" or "host",
 * compiling where that is needed and allowed. Returns the first error, after doing the rest. */
KGEN_API kgen_error* kgen_engine_preload(const kgen_engine* engine, const char* path,
                                         const char* arch);

/* Starts the same for manifest lines on other threads, and returns. A line that fails there is
 * skipped: the call that needs its kernel gets the error. */
KGEN_API kgen_error* kgen_engine_compile_ahead(const kgen_engine* engine, const char* const* lines,
                                               size_t line_count, const char* arch);

/* A total since the engine was made, such as "compiled". */
KGEN_API kgen_error* kgen_engine_counter(const kgen_engine* engine, const char* name,
                                         uint64_t* value);

/* The counters' names, which are static; null after the last. */
KGEN_API const char* kgen_counter_name(size_t index);

/* Contexts. Calls queue work in order and return; the host device does the work at once. */

/* 0 if there is no driver. This starts CUDA, so call it after any fork. */
KGEN_API kgen_error* kgen_gpu_count(int32_t* count);

enum {
  KGEN_ADOPT_STREAM = 1,       /* Takes a null `native_stream` to mean the legacy stream. */
  KGEN_CHECKED = 2,            /* Asks the driver whether each operand lies where it says. */
  KGEN_NO_DEPENDENT_LAUNCH = 4 /* Turns programmatic dependent launch off. */
};

/* What is adopted is never destroyed, and must outlive the context and all that is made from it. */
typedef struct kgen_context_options {
  uint32_t size;
  uint32_t flags;
  void* native_context; /* A CUcontext to adopt instead of the device's primary context. */
  void* native_stream;  /* A CUstream to adopt instead of making one. */
} kgen_context_options;

typedef struct kgen_context_info {
  uint32_t size;
  int32_t device;
  int32_t architecture; /* 90 for sm_90; 0 on the host device. */
  int32_t multiprocessors;
  void* native_context; /* The CUcontext and CUstream. Null on the host device. */
  void* native_stream;
} kgen_context_info;

KGEN_API kgen_error* kgen_context_create(const kgen_engine* engine, int32_t device,
                                         const kgen_context_options* options,
                                         kgen_context** context);

/* These share a context's loaded kernels and memory pool, on the caller's CUstream or a new one. */
KGEN_API kgen_error* kgen_context_on(const kgen_context* context, void* native_stream,
                                     kgen_context** sibling);
KGEN_API kgen_error* kgen_context_with_new_stream(const kgen_context* context,
                                                  kgen_context** sibling);
KGEN_API void kgen_context_free(kgen_context* context);

KGEN_API kgen_error* kgen_context_describe(const kgen_context* context, kgen_context_info* info);

/* Loads the kernels of a manifest or bundle onto the device. Loading code makes a GPU finish its
 * queued work first, so a server does this at start-up. */
KGEN_API kgen_error* kgen_context_preload(const kgen_context* context, const char* path);

/* Makes later work on this context wait for what is now queued on the other. */
KGEN_API kgen_error* kgen_context_wait(const kgen_context* context, const kgen_context* other);

/* Waits for the stream. Reports, once, a kgen_check that has failed. */
KGEN_API kgen_error* kgen_synchronize(const kgen_context* context);

/* Events. */

KGEN_API kgen_error* kgen_event_record(const kgen_context* context, kgen_event** event);

/* Makes later work on this context wait for an event of any context. */
KGEN_API kgen_error* kgen_context_wait_event(const kgen_context* context, const kgen_event* event);

/* Gives 1 if the work queued before the event has ended, else 0. The next waits until it has. */
KGEN_API kgen_error* kgen_event_done(const kgen_event* event, int32_t* done);
KGEN_API kgen_error* kgen_event_wait(const kgen_event* event);

/* Waits for both events, and gives the device's time between them. */
KGEN_API kgen_error* kgen_event_since(const kgen_event* event, const kgen_event* earlier,
                                      double* seconds);

/* The CUevent, which the handle still owns. Null on the host device. */
KGEN_API void* kgen_event_native(const kgen_event* event);
KGEN_API void kgen_event_free(kgen_event* event);

/* Memory. */

/* Default memory, from the context's pool and in stream order, or pinned memory. It is aligned to
 * 256 bytes and not initialised. It is freed after the work queued on this context. */
KGEN_API kgen_error* kgen_buffer_create(const kgen_context* context, size_t bytes, int32_t memory,
                                        kgen_buffer** buffer);
KGEN_API void* kgen_buffer_data(const kgen_buffer* buffer);
KGEN_API void kgen_buffer_free(kgen_buffer* buffer);

/* These copy between host and device memory in any direction. The first waits. */
KGEN_API kgen_error* kgen_copy_bytes(const kgen_context* context, void* target, const void* source,
                                     size_t bytes);
KGEN_API kgen_error* kgen_copy_bytes_async(const kgen_context* context, void* target,
                                           const void* source, size_t bytes);

/* Bytes of device memory. */
typedef struct kgen_memory_usage {
  uint32_t size;
  uint32_t padding;
  uint64_t in_use;   /* In the context's buffers and temporaries. */
  uint64_t peak;     /* The most that `in_use` has been. */
  uint64_t reserved; /* Held by the context's pool, in use or not. */
  uint64_t device_free;
  uint64_t device_total;
} kgen_memory_usage;

KGEN_API kgen_error* kgen_context_memory(const kgen_context* context, kgen_memory_usage* usage);

/* Waits for the whole device, then gives back the pool's idle memory and unloads evicted code.
 * No stream of the device may be capturing. */
KGEN_API kgen_error* kgen_context_purge(const kgen_context* context);

/* Calls. */

enum {
  KGEN_FAST_MATH = 1, /* Allows FMA contraction, flushing to zero and approximate functions. */
  KGEN_EXACT = 2      /* Bakes extents and strides in, so each new shape costs a compile. */
};

typedef struct kgen_operation_options {
  uint32_t size;
  uint32_t flags;
  const char* preamble; /* Helper functions for the expression. */
} kgen_operation_options;

/* CUDA C++ statements over the named operands: trusted code. An operand that is named as in
   "table[]" is subscripted, once for each pair of brackets. Nothing is compiled until a call. */
KGEN_API kgen_error* kgen_operation_create(const char* expression, const char* const* inputs,
                                           size_t input_count, const char* const* outputs,
                                           size_t output_count,
                                           const kgen_operation_options* options,
                                           kgen_operation** operation);

/* Such as "add", "where", "fill" or "reshape_copy". */
KGEN_API kgen_error* kgen_operation_builtin(const char* name, const kgen_operation_options* options,
                                            kgen_operation** operation);

/* The same operation, with its reductions over these axes; negative ones count from the end. */
KGEN_API kgen_error* kgen_operation_over(const kgen_operation* operation, const int32_t* axes,
                                         size_t axis_count, kgen_operation** result);

/* The same operation, with this identifier in its kernels' names. Free both. */
KGEN_API kgen_error* kgen_operation_named(const kgen_operation* operation, const char* kernel_name,
                                          kgen_operation** named);
KGEN_API void kgen_operation_free(kgen_operation* operation);

KGEN_API kgen_error* kgen_run(const kgen_context* context, const kgen_operation* operation,
                              const kgen_operand* inputs, size_t input_count,
                              const kgen_operand* outputs, size_t output_count);

/* Applies an operation to `set_count` sets of operands in a few launches. The arrays hold one set
 * after another, and the other counts are those of one set. No set may write what another reads or
 * writes. */
KGEN_API kgen_error* kgen_run_many(const kgen_context* context, const kgen_operation* operation,
                                   const kgen_operand* inputs, size_t input_count,
                                   const kgen_operand* outputs, size_t output_count,
                                   size_t set_count);

/* Broadcasts and casts. On a GPU one side may be ordinary host memory, and the call then waits. */
KGEN_API kgen_error* kgen_copy(const kgen_context* context, const kgen_operand* target,
                               const kgen_operand* source);

/* Plans a call and loads its kernel, but runs nothing. The views' addresses may be 0. */
KGEN_API kgen_error* kgen_prepare(const kgen_context* context, const kgen_operation* operation,
                                  const kgen_operand* inputs, size_t input_count,
                                  const kgen_operand* outputs, size_t output_count,
                                  kgen_prepared** prepared);

/* Takes new scalars and addresses. A view's dtype, layout and location must be as prepared. */
KGEN_API kgen_error* kgen_run_prepared(const kgen_context* context, const kgen_prepared* prepared,
                                       const kgen_operand* inputs, size_t input_count,
                                       const kgen_operand* outputs, size_t output_count);
KGEN_API void kgen_prepared_free(kgen_prepared* prepared);

/* Calls `calls` once, and records what it queues on `recorder`, which is valid only until it
 * returns. Pointers, shapes and scalars are frozen. Calls that wait, allocate or need a temporary
 * for overlapping operands are refused there. If `calls` returns an error, so does this. */
KGEN_API kgen_error* kgen_batch_record(const kgen_context* context,
                                       kgen_error* (*calls)(void* data,
                                                            const kgen_context* recorder),
                                       void* data, kgen_batch** batch);
KGEN_API kgen_error* kgen_run_batch(const kgen_context* context, const kgen_batch* batch);
KGEN_API void kgen_batch_free(kgen_batch* batch);

enum {
  KGEN_INSPECT_SOURCE = 1, /* The generated CUDA C++. It compiles nothing. */
  KGEN_INSPECT_PTX = 2,
  KGEN_INSPECT_PLAN = 3, /* In words, with what keeps the call from being faster. */
  KGEN_INSPECT_PLAN_JSON = 4
};

/* What a call would run on `arch`. It needs no GPU, and the views' addresses may be 0. */
KGEN_API kgen_error* kgen_inspect(const kgen_engine* engine, const kgen_operation* operation,
                                  const kgen_operand* inputs, size_t input_count,
                                  const kgen_operand* outputs, size_t output_count,
                                  const char* arch, int32_t what, char** text);
KGEN_API void kgen_text_free(char* text);

/* Kernels from a user's CUDA source. GPUs only. */

typedef struct kgen_grid {
  uint32_t size;
  uint32_t shared_bytes; /* Dynamic shared memory. */
  uint32_t blocks[3];    /* x, y and z: set all three. */
  uint32_t threads[3];
} kgen_grid;

/* Compiles CUDA source through the engine's caches and loads it. `flags` is 0 or KGEN_FAST_MATH. */
KGEN_API kgen_error* kgen_module_create(const kgen_context* context, const char* source,
                                        uint32_t flags, kgen_module** module);

/* The `__global__` functions' names, which live as long as the module; null after the last. */
KGEN_API const char* kgen_module_function(const kgen_module* module, size_t index);
KGEN_API void kgen_module_free(kgen_module* module);

/* A view is passed as its address. Arguments that do not fit the function are refused. */
KGEN_API kgen_error* kgen_launch(const kgen_context* context, const kgen_module* module,
                                 const char* function, const kgen_grid* grid,
                                 const kgen_operand* arguments, size_t argument_count);

#ifdef __cplusplus
}
#endif

#endif
