// The types, limits and constants of <stdint.h>, <limits.h>, <float.h> and <math.h>. They are not
// macros, so that a preamble or an operand may reuse a name.
#pragma once

#include "templates/base.cuh"

namespace kgen::language {

//: int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t ptrdiff_t
using int8_t = i8;
using int16_t = i16;
using int32_t = i32;
using int64_t = i64;
using uint8_t = u8;
using uint16_t = u16;
using uint32_t = u32;
using uint64_t = u64;
using size_t = u64;
using ptrdiff_t = i64;

//: intptr_t uintptr_t intmax_t uintmax_t
using intptr_t = i64;
using uintptr_t = u64;
using intmax_t = i64;
using uintmax_t = u64;

//: int_least8_t int_least16_t int_least32_t int_least64_t uint_least8_t uint_least16_t
//: uint_least32_t uint_least64_t int_fast8_t int_fast16_t int_fast32_t int_fast64_t uint_fast8_t
//: uint_fast16_t uint_fast32_t uint_fast64_t
using int_least8_t = i8;
using int_least16_t = i16;
using int_least32_t = i32;
using int_least64_t = i64;
using uint_least8_t = u8;
using uint_least16_t = u16;
using uint_least32_t = u32;
using uint_least64_t = u64;
using int_fast8_t = i8;
using int_fast16_t = i64;
using int_fast32_t = i64;
using int_fast64_t = i64;
using uint_fast8_t = u8;
using uint_fast16_t = u64;
using uint_fast32_t = u64;
using uint_fast64_t = u64;

//: INT8_MAX INT8_MIN UINT8_MAX INT16_MAX INT16_MIN UINT16_MAX INT32_MAX INT32_MIN UINT32_MAX
//: INT64_MAX INT64_MIN UINT64_MAX
constexpr int INT8_MAX = 0x7f;
constexpr int INT8_MIN = -INT8_MAX - 1;
constexpr int UINT8_MAX = 0xff;
constexpr int INT16_MAX = 0x7fff;
constexpr int INT16_MIN = -INT16_MAX - 1;
constexpr int UINT16_MAX = 0xffff;
constexpr int INT32_MAX = 0x7fffffff;
constexpr int INT32_MIN = -INT32_MAX - 1;
constexpr unsigned UINT32_MAX = 0xffffffff;
constexpr i64 INT64_MAX = 0x7fffffffffffffff;
constexpr i64 INT64_MIN = -INT64_MAX - 1;
constexpr u64 UINT64_MAX = 0xffffffffffffffff;

//: INTMAX_MAX INTMAX_MIN UINTMAX_MAX INTPTR_MAX INTPTR_MIN UINTPTR_MAX PTRDIFF_MAX PTRDIFF_MIN
//: SIZE_MAX
constexpr i64 INTMAX_MAX = 0x7fffffffffffffff;
constexpr i64 INTMAX_MIN = -INTMAX_MAX - 1;
constexpr u64 UINTMAX_MAX = 0xffffffffffffffff;
constexpr i64 INTPTR_MAX = 0x7fffffffffffffff;
constexpr i64 INTPTR_MIN = -INTPTR_MAX - 1;
constexpr u64 UINTPTR_MAX = 0xffffffffffffffff;
constexpr i64 PTRDIFF_MAX = 0x7fffffffffffffff;
constexpr i64 PTRDIFF_MIN = -PTRDIFF_MAX - 1;
constexpr u64 SIZE_MAX = 0xffffffffffffffff;

//: INT8_C INT16_C INT32_C INT64_C UINT8_C UINT16_C UINT32_C UINT64_C
#define KGEN_INTEGER_CONSTANT(name, T)   \
  __device__ constexpr T name(T value) { \
    return value;                        \
  }
KGEN_INTEGER_CONSTANT(INT8_C, int)
KGEN_INTEGER_CONSTANT(INT16_C, int)
KGEN_INTEGER_CONSTANT(INT32_C, i32)
KGEN_INTEGER_CONSTANT(INT64_C, i64)
KGEN_INTEGER_CONSTANT(UINT8_C, int)
KGEN_INTEGER_CONSTANT(UINT16_C, int)
KGEN_INTEGER_CONSTANT(UINT32_C, u32)
KGEN_INTEGER_CONSTANT(UINT64_C, u64)

//: CHAR_BIT SCHAR_MAX SCHAR_MIN UCHAR_MAX CHAR_MAX CHAR_MIN SHRT_MAX SHRT_MIN USHRT_MAX
constexpr int CHAR_BIT = 8;
constexpr int SCHAR_MAX = 0x7f;
constexpr int SCHAR_MIN = -SCHAR_MAX - 1;
constexpr int UCHAR_MAX = 0xff;
constexpr int CHAR_MAX = char(-1) < 0 ? SCHAR_MAX : UCHAR_MAX;
constexpr int CHAR_MIN = char(-1) < 0 ? SCHAR_MIN : 0;
constexpr int SHRT_MAX = 0x7fff;
constexpr int SHRT_MIN = -SHRT_MAX - 1;
constexpr int USHRT_MAX = 0xffff;

//: INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX
constexpr int INT_MAX = 0x7fffffff;
constexpr int INT_MIN = -INT_MAX - 1;
constexpr unsigned UINT_MAX = 0xffffffff;
constexpr long LONG_MAX = 0x7fffffffffffffff;
constexpr long LONG_MIN = -LONG_MAX - 1;
constexpr unsigned long ULONG_MAX = 0xffffffffffffffff;
constexpr i64 LLONG_MAX = 0x7fffffffffffffff;
constexpr i64 LLONG_MIN = -LLONG_MAX - 1;
constexpr u64 ULLONG_MAX = 0xffffffffffffffff;

//: FLT_MAX FLT_MIN FLT_TRUE_MIN FLT_EPSILON
constexpr float FLT_MAX = 0x1.fffffep127f;
constexpr float FLT_MIN = 0x1p-126f;
constexpr float FLT_TRUE_MIN = 0x1p-149f;
constexpr float FLT_EPSILON = 0x1p-23f;

//: DBL_MAX DBL_MIN DBL_TRUE_MIN DBL_EPSILON
constexpr double DBL_MAX = 0x1.fffffffffffffp1023;
constexpr double DBL_MIN = 0x1p-1022;
constexpr double DBL_TRUE_MIN = 0x1p-1074;
constexpr double DBL_EPSILON = 0x1p-52;

//: FLT_RADIX FLT_MANT_DIG FLT_DIG FLT_DECIMAL_DIG FLT_MIN_EXP FLT_MAX_EXP FLT_MIN_10_EXP
//: FLT_MAX_10_EXP DBL_MANT_DIG DBL_DIG DBL_DECIMAL_DIG DBL_MIN_EXP DBL_MAX_EXP DBL_MIN_10_EXP
//: DBL_MAX_10_EXP
constexpr int FLT_RADIX = 2;
constexpr int FLT_MANT_DIG = 24;
constexpr int FLT_DIG = 6;
constexpr int FLT_DECIMAL_DIG = 9;
constexpr int FLT_MIN_EXP = -125;
constexpr int FLT_MAX_EXP = 128;
constexpr int FLT_MIN_10_EXP = -37;
constexpr int FLT_MAX_10_EXP = 38;
constexpr int DBL_MANT_DIG = 53;
constexpr int DBL_DIG = 15;
constexpr int DBL_DECIMAL_DIG = 17;
constexpr int DBL_MIN_EXP = -1021;
constexpr int DBL_MAX_EXP = 1024;
constexpr int DBL_MIN_10_EXP = -307;
constexpr int DBL_MAX_10_EXP = 308;

//: INFINITY
#ifdef __CUDA_ARCH__
constexpr float INFINITY = 1.0f / 0.0f;
#else
constexpr float INFINITY = __builtin_huge_valf();
#endif

//: NAN
#ifdef __CUDA_ARCH__
constexpr float NAN = -(0.0f / 0.0f);  // The quotient has its sign bit set.
#else
constexpr float NAN = __builtin_nanf("");
#endif

//: M_PI
constexpr double M_PI = 3.14159265358979323846;

//: M_E
constexpr double M_E = 2.71828182845904523536;

//: HUGE_VALF HUGE_VAL MAXFLOAT
constexpr float HUGE_VALF = INFINITY;
constexpr double HUGE_VAL = INFINITY;
constexpr float MAXFLOAT = FLT_MAX;

//: M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2
constexpr double M_LOG2E = 1.44269504088896340736;
constexpr double M_LOG10E = 0.434294481903251827651;
constexpr double M_LN2 = 0.693147180559945309417;
constexpr double M_LN10 = 2.30258509299404568402;
constexpr double M_PI_2 = 1.57079632679489661923;
constexpr double M_PI_4 = 0.785398163397448309616;
constexpr double M_1_PI = 0.318309886183790671538;
constexpr double M_2_PI = 0.636619772367581343076;
constexpr double M_2_SQRTPI = 1.12837916709551257390;
constexpr double M_SQRT2 = 1.41421356237309504880;
constexpr double M_SQRT1_2 = 0.707106781186547524401;

//: FP_NAN FP_INFINITE FP_ZERO FP_SUBNORMAL FP_NORMAL
enum : int { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

//:
}  // namespace kgen::language
