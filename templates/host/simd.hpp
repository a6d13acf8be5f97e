// CUDA's intrinsics on the two halfwords or four bytes of a word, for the host device.
#pragma once

#include "templates/base.cuh"

#ifndef __CUDA_ARCH__

//: kgen_part
// Part `i` of a word that is split into `count` integers.
inline int kgen_part(unsigned word, int i, int count, bool is_signed) {
  const int bits = 32 / count;
  const unsigned at_top = word << (32 - bits * (i + 1));
  return is_signed ? int(at_top) >> (32 - bits) : int(at_top >> (32 - bits));
}

//: KGEN_SIMD
enum { kgen_unsigned = 0, kgen_signed = 1, kgen_saturating = 2, kgen_summed = 4 };

inline unsigned kgen_simd(unsigned x, unsigned y, int count, int flags,
                          int (*operation)(int, int)) {
  const bool is_signed = flags & kgen_signed;
  const int bits = 32 / count, mask = (1 << bits) - 1;
  const int low = is_signed ? ~(mask / 2) : 0, high = low + mask;
  unsigned result = 0;
  for (int i = 0; i < count; ++i) {
    int part = operation(kgen_part(x, i, count, is_signed), kgen_part(y, i, count, is_signed));
    if (flags & kgen_saturating) part = part < low ? low : part > high ? high : part;
    result += flags & kgen_summed ? part : unsigned(part & mask) << bits * i;
  }
  return result;
}

// Defines name2 and name4, given a formula for the parts a and b.
#define KGEN_SIMD(name, flags, formula)                                            \
  inline unsigned name##2(unsigned x, unsigned y) {                                \
    return kgen_simd(x, y, 2, flags, [](int a, int b) -> int { return formula; }); \
  }                                                                                \
  inline unsigned name##4(unsigned x, unsigned y) {                                \
    return kgen_simd(x, y, 4, flags, [](int a, int b) -> int { return formula; }); \
  }

//: KGEN_SIMD_UNARY
#define KGEN_SIMD_UNARY(name, flags, formula) \
  KGEN_SIMD(kgen##name, flags, formula)       \
  inline unsigned name##2(unsigned x) {       \
    return kgen##name##2(x, 0);               \
  }                                           \
  inline unsigned name##4(unsigned x) {       \
    return kgen##name##4(x, 0);               \
  }

//: __vabs2 __vabs4 __vabsss2 __vabsss4 __vneg2 __vneg4 __vnegss2 __vnegss4
KGEN_SIMD_UNARY(__vabs, kgen_signed, a < 0 ? -a : a)
KGEN_SIMD_UNARY(__vabsss, kgen_signed | kgen_saturating, a < 0 ? -a : a)
KGEN_SIMD_UNARY(__vneg, kgen_signed, -a)
KGEN_SIMD_UNARY(__vnegss, kgen_signed | kgen_saturating, -a)

//: __vadd2 __vadd4 __vaddss2 __vaddss4 __vaddus2 __vaddus4 __vsub2 __vsub4 __vsubss2 __vsubss4
//: __vsubus2 __vsubus4
KGEN_SIMD(__vadd, kgen_unsigned, a + b)
KGEN_SIMD(__vaddss, kgen_signed | kgen_saturating, a + b)
KGEN_SIMD(__vaddus, kgen_unsigned | kgen_saturating, a + b)
KGEN_SIMD(__vsub, kgen_unsigned, a - b)
KGEN_SIMD(__vsubss, kgen_signed | kgen_saturating, a - b)
KGEN_SIMD(__vsubus, kgen_unsigned | kgen_saturating, a - b)

//: __vavgs2 __vavgs4 __vavgu2 __vavgu4 __vhaddu2 __vhaddu4
KGEN_SIMD(__vavgs, kgen_signed, (a + b + (a + b >= 0)) >> 1)
KGEN_SIMD(__vavgu, kgen_unsigned, (a + b + 1) >> 1)
KGEN_SIMD(__vhaddu, kgen_unsigned, (a + b) >> 1)

//: __vabsdiffs2 __vabsdiffs4 __vabsdiffu2 __vabsdiffu4 __vsads2 __vsads4 __vsadu2 __vsadu4
KGEN_SIMD(__vabsdiffs, kgen_signed, a > b ? a - b : b - a)
KGEN_SIMD(__vabsdiffu, kgen_unsigned, a > b ? a - b : b - a)
KGEN_SIMD(__vsads, kgen_signed | kgen_summed, a > b ? a - b : b - a)
KGEN_SIMD(__vsadu, kgen_unsigned | kgen_summed, a > b ? a - b : b - a)

//: __vmaxs2 __vmaxs4 __vmaxu2 __vmaxu4 __vmins2 __vmins4 __vminu2 __vminu4
KGEN_SIMD(__vmaxs, kgen_signed, a > b ? a : b)
KGEN_SIMD(__vmaxu, kgen_unsigned, a > b ? a : b)
KGEN_SIMD(__vmins, kgen_signed, a < b ? a : b)
KGEN_SIMD(__vminu, kgen_unsigned, a < b ? a : b)

//: __vcmpeq2 __vcmpeq4 __vcmpne2 __vcmpne4 __vcmpges2 __vcmpges4 __vcmpgeu2 __vcmpgeu4 __vcmpgts2
//: __vcmpgts4 __vcmpgtu2 __vcmpgtu4 __vcmples2 __vcmples4 __vcmpleu2 __vcmpleu4 __vcmplts2
//: __vcmplts4 __vcmpltu2 __vcmpltu4
KGEN_SIMD(__vcmpeq, kgen_unsigned, -(a == b))
KGEN_SIMD(__vcmpne, kgen_unsigned, -(a != b))
KGEN_SIMD(__vcmpges, kgen_signed, -(a >= b))
KGEN_SIMD(__vcmpgeu, kgen_unsigned, -(a >= b))
KGEN_SIMD(__vcmpgts, kgen_signed, -(a > b))
KGEN_SIMD(__vcmpgtu, kgen_unsigned, -(a > b))
KGEN_SIMD(__vcmples, kgen_signed, -(a <= b))
KGEN_SIMD(__vcmpleu, kgen_unsigned, -(a <= b))
KGEN_SIMD(__vcmplts, kgen_signed, -(a < b))
KGEN_SIMD(__vcmpltu, kgen_unsigned, -(a < b))

//: __vseteq2 __vseteq4 __vsetne2 __vsetne4 __vsetges2 __vsetges4 __vsetgeu2 __vsetgeu4 __vsetgts2
//: __vsetgts4 __vsetgtu2 __vsetgtu4 __vsetles2 __vsetles4 __vsetleu2 __vsetleu4 __vsetlts2
//: __vsetlts4 __vsetltu2 __vsetltu4
KGEN_SIMD(__vseteq, kgen_unsigned, a == b)
KGEN_SIMD(__vsetne, kgen_unsigned, a != b)
KGEN_SIMD(__vsetges, kgen_signed, a >= b)
KGEN_SIMD(__vsetgeu, kgen_unsigned, a >= b)
KGEN_SIMD(__vsetgts, kgen_signed, a > b)
KGEN_SIMD(__vsetgtu, kgen_unsigned, a > b)
KGEN_SIMD(__vsetles, kgen_signed, a <= b)
KGEN_SIMD(__vsetleu, kgen_unsigned, a <= b)
KGEN_SIMD(__vsetlts, kgen_signed, a < b)
KGEN_SIMD(__vsetltu, kgen_unsigned, a < b)

//: __dp4a __dp2a_lo __dp2a_hi
// c, plus the products of a's `count` parts with b's bytes from `first` on.
template <class T>
T kgen_dot(T a, T b, T c, int count, int first) {
  constexpr bool kSigned = T(-1) < 0;
  for (int i = 0; i < count; ++i)
    c += kgen_part(a, i, count, kSigned) * kgen_part(b, first + i, 4, kSigned);
  return c;
}

#define KGEN_DOT(name, count, first)                         \
  inline int name(int a, int b, int c) {                     \
    return kgen_dot(a, b, c, count, first);                  \
  }                                                          \
  inline unsigned name(unsigned a, unsigned b, unsigned c) { \
    return kgen_dot(a, b, c, count, first);                  \
  }
KGEN_DOT(__dp4a, 4, 0)
KGEN_DOT(__dp2a_lo, 2, 0)
KGEN_DOT(__dp2a_hi, 2, 2)

//:
#endif
