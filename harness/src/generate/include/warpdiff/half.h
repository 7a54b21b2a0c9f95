// What half and bfloat16 share: the types, in software, and the intrinsics named alike for both.
#pragma once

#include "float.h"
#include "vector.h"

namespace warpdiff {

// Of the two doubles round an inexact value, the odd one. Rounding that to a narrower type gives
// what rounding the value itself would.
inline double odd(double down, double up) { return bits<uint64_t>(down) & 1 ? down : up; }

// A 16-bit float with `F` bits of fraction. A double has over twice the precision, so a sum,
// product, quotient or square root that passes through one is still rounded correctly.
template <int F>
struct Half {
  static constexpr int kLeastExponent = 2 - (1 << (14 - F));
  static constexpr int kInfinity = 0x7fff >> F << F;
  using Self = Half;

  uint16_t word;

  Half() = default;

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Half(T x, int mode = FE_TONEAREST)
      : word(encode(odd(to_float<double>(FE_DOWNWARD, x), to_float<double>(FE_UPWARD, x)), mode)) {}

  operator float() const {
    const int magnitude = word & 0x7fff, binade = magnitude >> F ? (magnitude >> F) - 1 : 0;
    if (magnitude > kInfinity) return NAN;
    const float value = magnitude == kInfinity
                            ? INFINITY
                            : ldexpf(magnitude - (binade << F), binade + kLeastExponent - F);
    return word >> 15 ? -value : value;
  }

  static uint16_t encode(double x, int mode) {
    if (x != x) return 0x7fff;
    const int sign = signbit(x) ? 0x8000 : 0;
    if (isinf(x)) return sign | kInfinity;
    const int exponent = ilogb(x) > kLeastExponent ? ilogb(x) : kLeastExponent;
    // A significand that rounds up to the next power of two carries into the exponent.
    const int significand = abs(to_integer<int>(mode, ldexp(x, F - exponent)));
    const int magnitude = ((exponent - kLeastExponent) << F) + significand;
    if (magnitude < kInfinity) return sign | magnitude;
    const bool inward = mode == FE_TOWARDZERO || mode == (sign ? FE_UPWARD : FE_DOWNWARD);
    return sign | (kInfinity - inward);
  }

  friend Half operator+(Half a, Half b) { return double(a) + double(b); }
  friend Half operator-(Half a, Half b) { return double(a) - double(b); }
  friend Half operator*(Half a, Half b) { return double(a) * double(b); }
  friend Half operator/(Half a, Half b) { return double(a) / double(b); }
  friend Half operator-(Half a) { return -float(a); }
  friend Half& operator+=(Half& a, Half b) { return a = a + b; }
  friend Half& operator-=(Half& a, Half b) { return a = a - b; }
  friend Half& operator*=(Half& a, Half b) { return a = a * b; }
  friend Half& operator/=(Half& a, Half b) { return a = a / b; }
  // Comparisons are float's, through the conversion.
};

template <int F>
struct alignas(4) Half2 {
  Half<F> x, y;

  Half2() = default;
  Half2(Half<F> low, Half<F> high) : x(low), y(high) {}

  friend Half2 operator+(Half2 a, Half2 b) { return {a.x + b.x, a.y + b.y}; }
  friend Half2 operator-(Half2 a, Half2 b) { return {a.x - b.x, a.y - b.y}; }
  friend Half2 operator*(Half2 a, Half2 b) { return {a.x * b.x, a.y * b.y}; }
  friend Half2 operator/(Half2 a, Half2 b) { return {a.x / b.x, a.y / b.y}; }
  friend Half2 operator-(Half2 a) { return {-a.x, -a.y}; }
  friend Half2& operator+=(Half2& a, Half2 b) { return a = a + b; }
  friend Half2& operator-=(Half2& a, Half2 b) { return a = a - b; }
  friend Half2& operator*=(Half2& a, Half2 b) { return a = a * b; }
  friend Half2& operator/=(Half2& a, Half2 b) { return a = a / b; }
  friend bool operator==(Half2 a, Half2 b) { return a.x == b.x && a.y == b.y; }
};

}  // namespace warpdiff

// These define an intrinsic for both formats. The first operand picks the format, and the others
// convert to it. A result of type `Self` is rounded from `value`.
#define WARPDIFF_HALF_1(Result, name, value)       \
  template <int F, class Self = warpdiff::Half<F>> \
  Result name(warpdiff::Half<F> a) {               \
    return value;                                  \
  }
#define WARPDIFF_HALF_2(Result, name, value)                             \
  template <int F, class Self = warpdiff::Half<F>>                       \
  Result name(warpdiff::Half<F> a, typename warpdiff::Half<F>::Self b) { \
    return value;                                                        \
  }
#define WARPDIFF_PAIR_1(Result, name, ...)          \
  template <int F, class Self = warpdiff::Half2<F>> \
  Result name(warpdiff::Half2<F> a) {               \
    return __VA_ARGS__;                             \
  }
#define WARPDIFF_PAIR_2(name, ...)                                      \
  template <int F>                                                      \
  warpdiff::Half2<F> name(warpdiff::Half2<F> a, warpdiff::Half2<F> b) { \
    return __VA_ARGS__;                                                 \
  }

WARPDIFF_HALF_2(Self, __hadd, a + b)
WARPDIFF_HALF_2(Self, __hsub, a - b)
WARPDIFF_HALF_2(Self, __hmul, (a * b))
WARPDIFF_HALF_2(Self, __hdiv, a / b)
WARPDIFF_HALF_2(Self, __hadd_rn, a + b)
WARPDIFF_HALF_2(Self, __hsub_rn, a - b)
WARPDIFF_HALF_2(Self, __hmul_rn, (a * b))
WARPDIFF_HALF_2(Self, __hadd_sat, __saturatef(a + b))
WARPDIFF_HALF_2(Self, __hsub_sat, __saturatef(a - b))
WARPDIFF_HALF_2(Self, __hmul_sat, __saturatef((a * b)))
WARPDIFF_HALF_2(Self, __hmin, warpdiff::least<float>(a, b))
WARPDIFF_HALF_2(Self, __hmax, warpdiff::greatest<float>(a, b))
WARPDIFF_HALF_1(Self, __hneg, -a)
WARPDIFF_HALF_1(Self, __habs, fabsf(a))
WARPDIFF_HALF_1(Self, hfloor, floorf(a))
WARPDIFF_HALF_1(Self, hceil, ceilf(a))
WARPDIFF_HALF_1(Self, htrunc, truncf(a))
WARPDIFF_HALF_1(Self, hrint, rintf(a))
WARPDIFF_HALF_1(Self, hsqrt, sqrt(double(a)))
WARPDIFF_HALF_1(Self, hrsqrt, rsqrt(double(a)))
WARPDIFF_HALF_1(Self, hrcp, 1 / double(a))
WARPDIFF_HALF_1(Self, hexp, exp(double(a)))
WARPDIFF_HALF_1(Self, hlog, log(double(a)))

template <int F>
warpdiff::Half<F> __hfma(warpdiff::Half<F> a, typename warpdiff::Half<F>::Self b,
                         typename warpdiff::Half<F>::Self c) {
  return warpdiff::odd(__fma_rd(a, b, c), __fma_ru(a, b, c));
}

WARPDIFF_HALF_2(bool, __heq, a == b)
WARPDIFF_HALF_2(bool, __hne, a<b || a> b)
WARPDIFF_HALF_2(bool, __hlt, a < b)
WARPDIFF_HALF_2(bool, __hle, a <= b)
WARPDIFF_HALF_2(bool, __hgt, a > b)
WARPDIFF_HALF_2(bool, __hge, a >= b)
WARPDIFF_HALF_2(bool, __hequ, !__hne(a, b))
WARPDIFF_HALF_2(bool, __hneu, a != b)
WARPDIFF_HALF_2(bool, __hltu, !(a >= b))
WARPDIFF_HALF_2(bool, __hleu, !(a > b))
WARPDIFF_HALF_2(bool, __hgtu, !(a <= b))
WARPDIFF_HALF_2(bool, __hgeu, !(a < b))
WARPDIFF_HALF_1(bool, __hisnan, a != a)
WARPDIFF_HALF_1(int, __hisinf, (float(a) == INFINITY) - (float(a) == -INFINITY))

WARPDIFF_PAIR_2(__hadd2, a + b)
WARPDIFF_PAIR_2(__hsub2, a - b)
WARPDIFF_PAIR_2(__hmul2, (a * b))
WARPDIFF_PAIR_2(__h2div, a / b)
WARPDIFF_PAIR_2(__hmin2, {__hmin(a.x, b.x), __hmin(a.y, b.y)})
WARPDIFF_PAIR_2(__hmax2, {__hmax(a.x, b.x), __hmax(a.y, b.y)})
WARPDIFF_PAIR_2(__heq2, {__heq(a.x, b.x), __heq(a.y, b.y)})
WARPDIFF_PAIR_2(__hne2, {__hne(a.x, b.x), __hne(a.y, b.y)})
WARPDIFF_PAIR_2(__hlt2, {__hlt(a.x, b.x), __hlt(a.y, b.y)})
WARPDIFF_PAIR_2(__hle2, {__hle(a.x, b.x), __hle(a.y, b.y)})
WARPDIFF_PAIR_2(__hgt2, {__hgt(a.x, b.x), __hgt(a.y, b.y)})
WARPDIFF_PAIR_2(__hge2, {__hge(a.x, b.x), __hge(a.y, b.y)})
WARPDIFF_PAIR_1(Self, __hneg2, -a)
WARPDIFF_PAIR_1(Self, __habs2, {__habs(a.x), __habs(a.y)})
WARPDIFF_PAIR_1(Self, __lowhigh2highlow, {a.y, a.x})
WARPDIFF_PAIR_1(float, __low2float, a.x)
WARPDIFF_PAIR_1(float, __high2float, a.y)

template <int F>
warpdiff::Half2<F> __hfma2(warpdiff::Half2<F> a, warpdiff::Half2<F> b, warpdiff::Half2<F> c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

#define WARPDIFF_TO_HALF(suffix, mode, name, From, To) \
  inline To name##_##suffix(From x) { return {x, mode}; }

#define WARPDIFF_HALF_INTEGER(T, name, Integer, integer)                     \
  WARPDIFF_EACH_ROUNDING(WARPDIFF_TO_HALF, __##integer##2##name, Integer, T) \
  WARPDIFF_EACH_ROUNDING(WARPDIFF_FROM_HALF, __##name##2##integer, T, Integer)

#define WARPDIFF_FROM_HALF(suffix, mode, name, From, To) \
  inline To name##_##suffix(From x) { return warpdiff::to_integer<To, float>(mode, x); }

// Defines the conversions, whose names spell out the type `T` as `name` and its `Pair` as `name`2.
#define WARPDIFF_HALF_CONVERSIONS(T, Pair, name)                                   \
  WARPDIFF_EACH_ROUNDING(WARPDIFF_TO_HALF, __float2##name, float, T)               \
  WARPDIFF_HALF_INTEGER(T, name, int, int)                                         \
  WARPDIFF_HALF_INTEGER(T, name, unsigned, uint)                                   \
  inline T __float2##name(float x) { return x; }                                   \
  inline T __double2##name(double x) { return x; }                                 \
  inline float __##name##2float(T x) { return x; }                                 \
  inline short __##name##_as_short(T x) { return warpdiff::bits<short>(x); }       \
  inline unsigned short __##name##_as_ushort(T x) { return x.word; }               \
  inline T __short_as_##name(short x) { return warpdiff::bits<T>(x); }             \
  inline T __ushort_as_##name(unsigned short x) { return warpdiff::bits<T>(x); }   \
  inline Pair __float2##name##2_rn(float x) { return {x, x}; }                     \
  inline Pair __floats2##name##2_rn(float low, float high) { return {low, high}; } \
  inline Pair __float22##name##2_rn(float2 both) { return {both.x, both.y}; }      \
  inline float2 __##name##22float2(Pair both) { return {both.x, both.y}; }         \
  inline Pair __##name##2##name##2(T x) { return {x, x}; }                         \
  inline Pair __halves2##name##2(T low, T high) { return {low, high}; }            \
  inline T __low2##name(Pair both) { return both.x; }                              \
  inline T __high2##name(Pair both) { return both.y; }                             \
  inline Pair __lows2##name##2(Pair a, Pair b) { return {a.x, b.x}; }              \
  inline Pair __highs2##name##2(Pair a, Pair b) { return {a.y, b.y}; }
