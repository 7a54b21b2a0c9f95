// CUDA's float and double intrinsics: bit casts, rounding modes, and what the C library lacks.
#pragma once

#include <fenv.h>
#include <math.h>

#include <limits>
#include <type_traits>

#include "threads.h"

namespace warpdiff {

// The result of `operation` under a rounding mode of <fenv.h>.
template <class Operation>
auto rounded(int mode, Operation operation) {
  fesetround(mode);
  // Volatile, so that the operation cannot move past the next line.
  volatile auto result = operation();
  fesetround(FE_TONEAREST);
  return result;
}

// As PTX's cvt does it: values out of range saturate, and NaN gives zero unless either type has 64
// bits, when it gives the top bit alone.
template <class Integer, class Float>
Integer to_integer(int mode, Float x) {
  using Limits = std::numeric_limits<Integer>;
  if (x != x) {
    const bool wide = sizeof(Integer) == 8 || sizeof(Float) == 8;
    return bits<Integer>(uint64_t{wide} << (8 * sizeof(Integer) - 1));
  }
  const double whole = rounded(mode, [=] { return nearbyint(double{x}); });
  if (whole <= double(Limits::min())) return Limits::min();
  return whole >= double(Limits::max()) ? Limits::max() : Integer(whole);
}

// A long double holds every 64-bit integer, so this rounds once.
template <class Float>
Float to_float(int mode, long double exact) {
  return rounded(mode, [=] { return Float(exact); });
}

// Unlike the C library, a GPU puts -0 below +0 and passes over signalling NaNs too.
template <class Float>
Float least(Float a, Float b) {
  return b != b || a < b || (a == b && signbit(a)) ? a : b;
}

template <class Float>
Float greatest(Float a, Float b) {
  return -least(-a, -b);
}

constexpr long double kPi = 3.14159265358979323846264338327950288L;

// The argument is reduced before it meets pi, so that the zeros are exact.
inline long double sin_pi(long double x) {
  const long double turn = remainderl(x, 2);
  const long double near_zero = fabsl(turn) > 0.5L ? copysignl(1, turn) - turn : turn;
  return near_zero == 0 ? copysignl(0, x) : sinl(kPi * near_zero);
}

inline long double cos_pi(long double x) { return sinl(kPi * (0.5L - fabsl(remainderl(x, 2)))); }

}  // namespace warpdiff

inline int __float_as_int(float x) { return warpdiff::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return warpdiff::bits<unsigned>(x); }
inline float __int_as_float(int x) { return warpdiff::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return warpdiff::bits<float>(x); }
inline long long __double_as_longlong(double x) { return warpdiff::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return warpdiff::bits<double>(x); }
inline int __double2hiint(double x) { return int(warpdiff::bits<uint64_t>(x) >> 32); }
inline int __double2loint(double x) { return int(warpdiff::bits<uint64_t>(x)); }
inline double __hiloint2double(int high, int low) {
  return warpdiff::bits<double>(uint64_t{unsigned(high)} << 32 | unsigned(low));
}

// Calls `define` with the suffix and the mode of each way to round.
// clang-format off
#define WARPDIFF_EACH_ROUNDING(define, ...) \
  define(rn, FE_TONEAREST, __VA_ARGS__)     \
  define(rz, FE_TOWARDZERO, __VA_ARGS__)    \
  define(ru, FE_UPWARD, __VA_ARGS__)        \
  define(rd, FE_DOWNWARD, __VA_ARGS__)
// clang-format on

#define WARPDIFF_ROUNDED(suffix, mode, name, parameters, value) \
  inline auto name##_##suffix parameters {                      \
    return warpdiff::rounded(mode, [=] { return value; });      \
  }

WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fadd, (float a, float b), a + b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fsub, (float a, float b), a - b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fmul, (float a, float b), (a * b))
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fdiv, (float a, float b), a / b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __frcp, (float a), 1 / a)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fsqrt, (float a), sqrtf(a))
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fmaf, (float a, float b, float c), fmaf(a, b, c))
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __dadd, (double a, double b), a + b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __dsub, (double a, double b), a - b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __dmul, (double a, double b), (a * b))
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __ddiv, (double a, double b), a / b)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __drcp, (double a), 1 / a)
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __dsqrt, (double a), sqrt(a))
WARPDIFF_EACH_ROUNDING(WARPDIFF_ROUNDED, __fma, (double a, double b, double c), fma(a, b, c))
inline float __frsqrt_rn(float x) { return float(1 / sqrtl(x)); }

#define WARPDIFF_CONVERSION(suffix, mode, name, From, convert, To) \
  inline To name##_##suffix(From x) { return warpdiff::convert<To>(mode, x); }

WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __float2int, float, to_integer, int)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __float2uint, float, to_integer, unsigned)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __float2ll, float, to_integer, long long)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __float2ull, float, to_integer, unsigned long long)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __double2int, double, to_integer, int)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __double2uint, double, to_integer, unsigned)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __double2ll, double, to_integer, long long)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __double2ull, double, to_integer, unsigned long long)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __int2float, int, to_float, float)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __uint2float, unsigned, to_float, float)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __ll2float, long long, to_float, float)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __ull2float, unsigned long long, to_float, float)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __ll2double, long long, to_float, double)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __ull2double, unsigned long long, to_float, double)
WARPDIFF_EACH_ROUNDING(WARPDIFF_CONVERSION, __double2float, double, to_float, float)
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

// Some or all versions of glibc declare these names, so they are defined as it declares them.
extern "C" {
// Always emitted, since std::fmin and std::fmax reach these only by their symbols.
[[gnu::used]] inline float fminf(float a, float b) noexcept { return warpdiff::least(a, b); }
[[gnu::used]] inline float fmaxf(float a, float b) noexcept { return warpdiff::greatest(a, b); }
[[gnu::used]] inline double fmin(double a, double b) noexcept { return warpdiff::least(a, b); }
[[gnu::used]] inline double fmax(double a, double b) noexcept { return warpdiff::greatest(a, b); }

inline float rsqrtf(float x) noexcept { return __frsqrt_rn(x); }
inline double rsqrt(double x) noexcept { return double(1 / sqrtl(x)); }
inline float sinpif(float x) noexcept { return float(warpdiff::sin_pi(x)); }
inline double sinpi(double x) noexcept { return double(warpdiff::sin_pi(x)); }
inline float cospif(float x) noexcept { return float(warpdiff::cos_pi(x)); }
inline double cospi(double x) noexcept { return double(warpdiff::cos_pi(x)); }
// Before 2.39, glibc's own is less accurate than CUDA's.
inline double exp10(double x) noexcept { return double(exp10l(x)); }

// The fast intrinsics are their accurate twins, so a case that calls them needs a tolerance.
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
}

inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
inline float rcbrtf(float x) { return float(1 / cbrtl(x)); }
inline double rcbrt(double x) { return double(1 / cbrtl(x)); }

inline float rsqrt(float x) { return rsqrtf(x); }
inline float rcbrt(float x) { return rcbrtf(x); }
inline float sinpi(float x) { return sinpif(x); }
inline float cospi(float x) { return cospif(x); }
inline float exp10(float x) { return exp10f(x); }

inline float min(float a, float b) { return warpdiff::least(a, b); }
inline double min(double a, double b) { return warpdiff::least(a, b); }
inline double min(float a, double b) { return warpdiff::least<double>(a, b); }
inline double min(double a, float b) { return warpdiff::least<double>(a, b); }
inline float max(float a, float b) { return warpdiff::greatest(a, b); }
inline double max(double a, double b) { return warpdiff::greatest(a, b); }
inline double max(float a, double b) { return warpdiff::greatest<double>(a, b); }
inline double max(double a, float b) { return warpdiff::greatest<double>(a, b); }
