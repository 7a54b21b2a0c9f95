// Single- and double-precision arithmetic in every rounding mode. Approximations are left out.
#include "rows.cuh"

#define SINGLE(N, NAME, ROUNDING) OP(N, 32, f, NAME ROUNDING ".f32") OP(N, 32, f, NAME ROUNDING ".ftz.f32")
#define SATURATING(N, NAME, ROUNDING)                              \
  SINGLE(N, NAME, ROUNDING) OP(N, 32, f, NAME ROUNDING ".sat.f32") \
  OP(N, 32, f, NAME ROUNDING ".ftz.sat.f32")
#define DOUBLE(N, NAME, ROUNDING) OP_OF(any_nan(F64, r), N, 64, 64, g, NAME ROUNDING ".f64")

#define BASIC(N, NAME) ROUNDINGS(SATURATING, N, NAME) ROUNDINGS(DOUBLE, N, NAME)
#define ITERATED(N, NAME) ROUNDINGS(SINGLE, N, NAME) ROUNDINGS(DOUBLE, N, NAME)
#define UNROUNDED(NAME) SATURATING(2, NAME, "") DOUBLE(2, NAME, "")

#define EXTREME(NAME)                                                         \
  SINGLE(2, NAME, "") SINGLE(2, NAME, ".NaN") SINGLE(2, NAME, ".xorsign.abs") \
  SINGLE(2, NAME, ".NaN.xorsign.abs")                                         \
  OP_OF(any_nan(F64, r), 2, 64, 64, (Sample{quiet(F64, g.a), quiet(F64, g.b)}), NAME ".f64")

#define SIGN(FORMAT, BITS, S, NAME) \
  OP_OF(any_nan(FORMAT, r), 1, BITS, BITS, (Sample{quiet(FORMAT, S.a)}), NAME)
#define SIGN_FORMS(NAME) \
  SIGN(F32, 32, f, NAME ".f32") SIGN(F32, 32, f, NAME ".ftz.f32") SIGN(F64, 64, g, NAME ".f64")

// The addend nearly cancels the product, which shows whether the product was rounded first.
#define FINITE(BITS, X) (X & ~(1ull << (BITS - 2)))
#define CANCELLING(BITS, S, ROUNDING)                                                               \
  ROW(BITS, "fma" ROUNDING ".f" #BITS " (cancelling)",                                              \
      ".reg .b" #BITS " t; mul.rz.f" #BITS " t, %1, %3; fma" ROUNDING ".f" #BITS " %0, %1, %2, t;", \
      IN(BITS, FINITE(BITS, S.a)), IN(BITS, FINITE(BITS, S.b)),                                     \
      IN(BITS, FINITE(BITS, S.b) ^ 1ull << (BITS - 1)))

KERNEL(float_forms) {
  const Sample f = reals(F32, step), g = reals(F64, step);
  BASIC(2, "add") BASIC(2, "sub") BASIC(2, "mul") BASIC(3, "fma") BASIC(3, "mad")
  UNROUNDED("add") UNROUNDED("sub") UNROUNDED("mul")
  ITERATED(2, "div") ITERATED(1, "rcp") ITERATED(1, "sqrt")
  EXTREME("min") EXTREME("max")
  SIGN_FORMS("abs") SIGN_FORMS("neg")
  OP(2, 32, f, "copysign.f32") OP(2, 64, g, "copysign.f64")
  ROUNDINGS(CANCELLING, 32, f) ROUNDINGS(CANCELLING, 64, g)
}
