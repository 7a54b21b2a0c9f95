// CUDA's integer intrinsics: min and max, bit operations, parts of products, and packed lanes.
// `abs`, `labs` and `llabs` are the C library's.
#pragma once

#include <limits.h>

#include "threads.h"

// As in CUDA, operands of mixed signedness are compared as unsigned.
#define WARPDIFF_MIN_MAX(Result, A, B)                  \
  inline Result min(A a, B b) { return a < b ? a : b; } \
  inline Result max(A a, B b) { return a < b ? b : a; }
#define WARPDIFF_MIN_MAX_OF(T)                         \
  WARPDIFF_MIN_MAX(T, T, T)                            \
  WARPDIFF_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  WARPDIFF_MIN_MAX(unsigned T, T, unsigned T)          \
  WARPDIFF_MIN_MAX(unsigned T, unsigned T, T)
WARPDIFF_MIN_MAX_OF(int)
WARPDIFF_MIN_MAX_OF(long)
WARPDIFF_MIN_MAX_OF(long long)
#undef WARPDIFF_MIN_MAX_OF
#undef WARPDIFF_MIN_MAX

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

namespace warpdiff {

inline uint64_t join_words(unsigned low, unsigned high) { return uint64_t{high} << 32 | low; }

// Lane `index` of a word that is packed with Ts.
template <class T>
int packed_lane(unsigned word, unsigned index) {
  return static_cast<T>(word >> index * 8 * sizeof(T));
}

// Applies `op` to each pair of lanes, and keeps the low bits of its results.
template <class T, class Op>
unsigned map_packed(unsigned a, unsigned b, Op op) {
  constexpr unsigned width = 8 * sizeof(T), mask = (1u << width) - 1;
  unsigned word = 0;
  for (unsigned at = 0; at < 32 / width; ++at) {
    word |= (op(packed_lane<T>(a, at), packed_lane<T>(b, at)) & mask) << at * width;
  }
  return word;
}

template <class T>
int saturate_packed(int value) {
  constexpr int count = 1 << 8 * sizeof(T), least = T(-1) < 0 ? -count / 2 : 0;
  return min(max(value, least), least + count - 1);
}

// Adds to `sum` the products of the lanes of `a` with as many lanes of `b`.
template <class A, class B>
unsigned dot_packed(unsigned a, unsigned b, unsigned sum) {
  for (unsigned at = 0; at < 4 / sizeof(A); ++at)
    sum += packed_lane<A>(a, at) * packed_lane<B>(b, at);
  return sum;
}

}  // namespace warpdiff

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors) {
  unsigned word = 0;
  for (int at = 0; at < 4; ++at) {
    word |= (warpdiff::join_words(x, y) >> 8 * (selectors >> 4 * at & 7) & 0xff) << 8 * at;
  }
  return word;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return warpdiff::join_words(low, high) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return warpdiff::join_words(low, high) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mulhi(int x, int y) { return int64_t{x} * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return uint64_t{x} * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128{x} * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned __int128>(x) * y >> 64;
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mul24(int x, int y) {
  const auto low24 = [](unsigned word) -> unsigned { return static_cast<int>(word << 8) >> 8; };
  return low24(x) * low24(y);
}

inline unsigned __sad(int x, int y, unsigned z) { return llabs(int64_t{x} - y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return llabs(int64_t{x} - y) + z; }
inline int __hadd(int x, int y) { return (int64_t{x} + y) >> 1; }
inline int __rhadd(int x, int y) { return (int64_t{x} + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (uint64_t{x} + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (uint64_t{x} + y + 1) >> 1; }

#define WARPDIFF_DOT(Word, Half, Byte)                                                             \
  inline Word __dp4a(Word a, Word b, Word c) { return warpdiff::dot_packed<Byte, Byte>(a, b, c); } \
  inline Word __dp2a_lo(Word a, Word b, Word c) {                                                  \
    return warpdiff::dot_packed<Half, Byte>(a, b, c);                                              \
  }                                                                                                \
  inline Word __dp2a_hi(Word a, Word b, Word c) { return __dp2a_lo(a, b >> 16, c); }
WARPDIFF_DOT(int, int16_t, int8_t)
WARPDIFF_DOT(unsigned, uint16_t, uint8_t)
#undef WARPDIFF_DOT

// Defines `name` over lanes of type T, given its result for the lanes x and y.
#define WARPDIFF_LANES(name, Type, result)                                            \
  inline unsigned name(unsigned a, unsigned b) {                                      \
    using T = Type;                                                                   \
    return warpdiff::map_packed<T>(a, b, [](int x, int y) -> int { return result; }); \
  }
#define WARPDIFF_UNSIGNED(name, result) \
  WARPDIFF_LANES(name##2, uint16_t, result) WARPDIFF_LANES(name##4, uint8_t, result)
#define WARPDIFF_SIGNED(name, result) \
  WARPDIFF_LANES(name##2, int16_t, result) WARPDIFF_LANES(name##4, int8_t, result)
#define WARPDIFF_BOTH(name, result) \
  WARPDIFF_SIGNED(name##s, result) WARPDIFF_UNSIGNED(name##u, result)

// clang-format off
WARPDIFF_UNSIGNED(__vadd, x + y)
WARPDIFF_UNSIGNED(__vsub, x - y)
WARPDIFF_SIGNED(__vaddss, warpdiff::saturate_packed<T>(x + y))
WARPDIFF_SIGNED(__vsubss, warpdiff::saturate_packed<T>(x - y))
WARPDIFF_UNSIGNED(__vaddus, warpdiff::saturate_packed<T>(x + y))
WARPDIFF_UNSIGNED(__vsubus, warpdiff::saturate_packed<T>(x - y))
WARPDIFF_UNSIGNED(__vhaddu, (x + y) / 2)
WARPDIFF_BOTH(__vavg, (x + y + (x + y < 0 ? -1 : 1)) / 2)
WARPDIFF_BOTH(__vabsdiff, abs(x - y))
WARPDIFF_BOTH(__vmin, min(x, y))
WARPDIFF_BOTH(__vmax, max(x, y))
WARPDIFF_UNSIGNED(__vcmpeq, -(x == y))
WARPDIFF_UNSIGNED(__vcmpne, -(x != y))
WARPDIFF_BOTH(__vcmplt, -(x < y))
WARPDIFF_BOTH(__vcmple, -(x <= y))
WARPDIFF_BOTH(__vcmpgt, -(x > y))
WARPDIFF_BOTH(__vcmpge, -(x >= y))
WARPDIFF_UNSIGNED(__vseteq, x == y)
WARPDIFF_UNSIGNED(__vsetne, x != y)
WARPDIFF_BOTH(__vsetlt, x < y)
WARPDIFF_BOTH(__vsetle, x <= y)
WARPDIFF_BOTH(__vsetgt, x > y)
WARPDIFF_BOTH(__vsetge, x >= y)
// clang-format on
#undef WARPDIFF_BOTH
#undef WARPDIFF_SIGNED
#undef WARPDIFF_UNSIGNED
#undef WARPDIFF_LANES

inline unsigned __vneg2(unsigned a) { return __vsub2(0, a); }
inline unsigned __vneg4(unsigned a) { return __vsub4(0, a); }
inline unsigned __vnegss2(unsigned a) { return __vsubss2(0, a); }
inline unsigned __vnegss4(unsigned a) { return __vsubss4(0, a); }
inline unsigned __vabs2(unsigned a) { return __vabsdiffs2(a, 0); }
inline unsigned __vabs4(unsigned a) { return __vabsdiffs4(a, 0); }
inline unsigned __vabsss2(unsigned a) { return __vmaxs2(a, __vnegss2(a)); }
inline unsigned __vabsss4(unsigned a) { return __vmaxs4(a, __vnegss4(a)); }
inline unsigned __vsads2(unsigned a, unsigned b) {
  return __dp2a_lo(__vabsdiffs2(a, b), 0x0101u, 0u);
}
inline unsigned __vsadu2(unsigned a, unsigned b) {
  return __dp2a_lo(__vabsdiffu2(a, b), 0x0101u, 0u);
}
inline unsigned __vsads4(unsigned a, unsigned b) {
  return __dp4a(__vabsdiffs4(a, b), 0x01010101u, 0u);
}
inline unsigned __vsadu4(unsigned a, unsigned b) {
  return __dp4a(__vabsdiffu4(a, b), 0x01010101u, 0u);
}

// The dynamic programming (DPX) intrinsics. `op` is min or max, and `pick` is the same on a T.
#define WARPDIFF_DPX(op, type, T, pick, sum)                                 \
  inline T __vi##op##3_##type(T a, T b, T c) { return pick(pick(a, b), c); } \
  inline T __viadd##op##_##type(T a, T b, T c) { return pick(sum, c); }
#define WARPDIFF_DPX_RELU(op, type, T, pick, larger)                            \
  inline T __vi##op##_##type##_relu(T a, T b) { return larger(pick(a, b), 0); } \
  inline T __vi##op##3_##type##_relu(T a, T b, T c) {                           \
    return larger(__vi##op##3_##type(a, b, c), 0);                              \
  }                                                                             \
  inline T __viadd##op##_##type##_relu(T a, T b, T c) {                         \
    return larger(__viadd##op##_##type(a, b, c), 0);                            \
  }
#define WARPDIFF_DPX_WHICH(op, sign, T)                                                     \
  inline T __vib##op##_##sign##32(T a, T b, bool* first) {                                  \
    *first = op(a, b) == a;                                                                 \
    return op(a, b);                                                                        \
  }                                                                                         \
  inline unsigned __vib##op##_##sign##16x2(unsigned a, unsigned b, bool* high, bool* low) { \
    const unsigned picked = __v##op##sign##2(a, b);                                         \
    *high = (picked ^ a) >> 16 == 0, *low = (picked ^ a) << 16 == 0;                        \
    return picked;                                                                          \
  }
#define WARPDIFF_DPX_ALL(op)                                    \
  WARPDIFF_DPX(op, s32, int, op, int(0u + a + b))               \
  WARPDIFF_DPX(op, u32, unsigned, op, a + b)                    \
  WARPDIFF_DPX(op, s16x2, unsigned, __v##op##s2, __vadd2(a, b)) \
  WARPDIFF_DPX(op, u16x2, unsigned, __v##op##u2, __vadd2(a, b)) \
  WARPDIFF_DPX_RELU(op, s32, int, op, max)                      \
  WARPDIFF_DPX_RELU(op, s16x2, unsigned, __v##op##s2, __vmaxs2) \
  WARPDIFF_DPX_WHICH(op, s, int)                                \
  WARPDIFF_DPX_WHICH(op, u, unsigned)
WARPDIFF_DPX_ALL(min)
WARPDIFF_DPX_ALL(max)
#undef WARPDIFF_DPX_ALL
#undef WARPDIFF_DPX_WHICH
#undef WARPDIFF_DPX_RELU
#undef WARPDIFF_DPX
