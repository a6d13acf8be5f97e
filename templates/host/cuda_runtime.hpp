// CUDA's keywords, built-in variables and maths library, for the host device's C++ compiler.
#pragma once

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
// A static is enough: each running grid has its own copy of the kernel, and runs blocks in turn.
// The blocks of a cluster run together: they share these, and `__syncthreads` waits for them all.
#define __shared__ static

struct kgen_index {
  unsigned x;
};

// Set by the runtime before it runs a CUDA thread. Must match runtime/host/module.cpp.
struct kgen_host_state {
  kgen_index thread, block, threads, blocks;
  void (*barrier)(void* context);
  void* barrier_context;
};

static kgen_host_state kgen_state;
static const kgen_index& threadIdx = kgen_state.thread;
static const kgen_index& blockIdx = kgen_state.block;
static const kgen_index& blockDim = kgen_state.threads;
static const kgen_index& gridDim = kgen_state.blocks;

static inline void __syncthreads() {
  kgen_state.barrier(kgen_state.barrier_context);
}

struct kgen_host_kernel {
  kgen_host_state* state;
  void* parameter;
  unsigned long parameter_size;
  void (*run_thread)();
  bool uses_barriers;
  unsigned cluster_blocks;
};

template <class Parameter>
Parameter kgen_parameter_of(void (*)(Parameter));

// Appended to a kernel's source: defines `kgen_host`, the shared object's only exported symbol.
#define KGEN_HOST_EXPORT(name, uses_barriers, cluster_blocks)                            \
  static decltype(kgen_parameter_of(name)) kgen_parameter;                               \
  extern "C" __attribute__((visibility("default"))) const kgen_host_kernel kgen_host = { \
      &kgen_state,   &kgen_parameter, sizeof kgen_parameter, [] { name(kgen_parameter); },                     \
      uses_barriers, cluster_blocks};

// x / 0 and INT_MIN / -1 raise SIGFPE on x86, but do not trap on a GPU. A library may not install
// signal handlers, so these assembler macros replace `div` and `idiv` with versions that test the
// divisor first. The `ds` prefix has no effect, except that it stops a macro from recursing.
#ifdef __x86_64__
asm(R"(
.macro kgen_guard_division suffix, quotient, rest
  .macro div\suffix divisor:vararg
    cmp\suffix $0, \divisor
    je 7301f
    ds div\suffix \divisor
    7301:
  .endm
  .macro idiv\suffix divisor:vararg
    cmp\suffix $0, \divisor
    je 7302f
    cmp\suffix $-1, \divisor
    jne 7301f
    neg\suffix \quotient
    mov\suffix $0, \rest
    jmp 7302f
    7301: ds idiv\suffix \divisor
    7302:
  .endm
.endm
kgen_guard_division b, %al, %ah
kgen_guard_division w, %ax, %dx
kgen_guard_division l, %eax, %edx
kgen_guard_division q, %rax, %rdx
)");
#endif

extern "C" {

void* memcpy(void* to, const void* from, unsigned long size) noexcept;
int printf(const char* format, ...);

#define KGEN_LIBM_1(name)        \
  float name##f(float) noexcept; \
  double name(double) noexcept;
#define KGEN_LIBM_2(name)               \
  float name##f(float, float) noexcept; \
  double name(double, double) noexcept;
// clang-format off
KGEN_LIBM_1(acos) KGEN_LIBM_1(acosh) KGEN_LIBM_1(asin) KGEN_LIBM_1(asinh) KGEN_LIBM_1(atan)
KGEN_LIBM_1(atanh) KGEN_LIBM_1(cbrt) KGEN_LIBM_1(ceil) KGEN_LIBM_1(cos) KGEN_LIBM_1(cosh)
KGEN_LIBM_1(erf) KGEN_LIBM_1(erfc) KGEN_LIBM_1(exp) KGEN_LIBM_1(exp10) KGEN_LIBM_1(exp2)
KGEN_LIBM_1(expm1) KGEN_LIBM_1(fabs) KGEN_LIBM_1(floor) KGEN_LIBM_1(log) KGEN_LIBM_1(log10)
KGEN_LIBM_1(log1p) KGEN_LIBM_1(log2) KGEN_LIBM_1(nearbyint) KGEN_LIBM_1(rint) KGEN_LIBM_1(round)
KGEN_LIBM_1(sin) KGEN_LIBM_1(sinh) KGEN_LIBM_1(sqrt) KGEN_LIBM_1(tan) KGEN_LIBM_1(tanh)
KGEN_LIBM_1(tgamma) KGEN_LIBM_1(trunc)
KGEN_LIBM_2(atan2) KGEN_LIBM_2(copysign) KGEN_LIBM_2(fdim) KGEN_LIBM_2(fmax) KGEN_LIBM_2(fmin)
KGEN_LIBM_2(fmod) KGEN_LIBM_2(hypot) KGEN_LIBM_2(nextafter) KGEN_LIBM_2(pow) KGEN_LIBM_2(remainder)
#undef KGEN_LIBM_1
#undef KGEN_LIBM_2

float fmaf(float, float, float) noexcept;
// clang-format on
double fma(double, double, double) noexcept;
float frexpf(float, int*) noexcept;
double frexp(double, int*) noexcept;
float ldexpf(float, int) noexcept;
double ldexp(double, int) noexcept;
float lgammaf_r(float, int*) noexcept;
double lgamma_r(double, int*) noexcept;
float modff(float, float*) noexcept;
double modf(double, double*) noexcept;
void sincosf(float, float*, float*) noexcept;
void sincos(double, double*, double*) noexcept;
}

// The C library's lgamma writes the global `signgam`, which threads would race on.
static inline float lgammaf(float x) {
  int sign;
  return lgammaf_r(x, &sign);
}
static inline double lgamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

static inline float rsqrtf(float x) {
  return float(1 / sqrt(x));
}
static inline double rsqrt(double x) {
  return double(1 / __builtin_sqrtl(x));
}

// CUDA's fast intrinsics, at full accuracy.
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __fdividef(a, b) (float(a) / float(b))

#define __float_as_int(x) __builtin_bit_cast(int, float(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __int_as_float(x) __builtin_bit_cast(float, int(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
