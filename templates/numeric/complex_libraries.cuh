// The names that std::complex, thrust::complex and cuComplex.h add, all for kgen's one type.
#pragma once

#include "templates/numeric/complex_functions.cuh"

namespace kgen::language {

//: complex<
template <class T>
using complex = Complex<T>;

//: arg(
template <class T>
__device__ auto arg(T z) {
  return atan2(imag(z), real(z));
}

//: norm( with Complex
// The squared magnitude. CUDA's norm(count, parts) is the length of a vector.
using ::norm;
template <class T>
__device__ auto norm(T z) {
  return real(z) * real(z) + imag(z) * imag(z);
}

//: polar(
template <class A, class B = A, class F = Floating<A, B>>
__device__ Complex<F> polar(A magnitude, B angle = 0) {
  return {F(magnitude) * cos(F(angle)), F(magnitude) * sin(F(angle))};
}

//: proj( with Complex
template <class T>
__device__ Complex<T> proj(Complex<T> z) {
  return isinf(z) ? Complex<T>(INFINITY, copysign(T(0), z.im)) : z;
}

//: private KGEN_CU_COMPLEX
#define KGEN_CU_COMPLEX(name, T, f)                          \
  using name = Complex<T>;                                   \
  __device__ inline name make_##name(T re, T im) {           \
    return {re, im};                                         \
  }                                                          \
  __device__ inline T cuCreal##f(name z) {                   \
    return z.re;                                             \
  }                                                          \
  __device__ inline T cuCimag##f(name z) {                   \
    return z.im;                                             \
  }                                                          \
  __device__ inline T cuCabs##f(name z) {                    \
    return abs(z);                                           \
  }                                                          \
  __device__ inline name cuConj##f(name z) {                 \
    return conj(z);                                          \
  }                                                          \
  __device__ inline name cuCadd##f(name a, name b) {         \
    return a + b;                                            \
  }                                                          \
  __device__ inline name cuCsub##f(name a, name b) {         \
    return a - b;                                            \
  }                                                          \
  __device__ inline name cuCmul##f(name a, name b) {         \
    return a * b;                                            \
  }                                                          \
  __device__ inline name cuCdiv##f(name a, name b) {         \
    return a / b;                                            \
  }                                                          \
  __device__ inline name cuCfma##f(name a, name b, name c) { \
    return a * b + c;                                        \
  }

//: cuFloatComplex make_cuFloatComplex cuComplex make_cuComplex cuComplexDoubleToFloat
//: cuCrealf cuCimagf cuCabsf cuConjf cuCaddf cuCsubf cuCmulf cuCdivf cuCfmaf
KGEN_CU_COMPLEX(cuFloatComplex, float, f)
using cuComplex = c64;
__device__ inline c64 make_cuComplex(float re, float im) {
  return {re, im};
}
__device__ inline c64 cuComplexDoubleToFloat(c128 z) {
  return z;
}

//: cuDoubleComplex make_cuDoubleComplex cuComplexFloatToDouble
//: cuCreal cuCimag cuCabs cuConj cuCadd cuCsub cuCmul cuCdiv cuCfma
KGEN_CU_COMPLEX(cuDoubleComplex, double, )
__device__ inline c128 cuComplexFloatToDouble(c64 z) {
  return z;
}

//:
}  // namespace kgen::language
