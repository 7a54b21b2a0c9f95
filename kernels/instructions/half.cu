// Arithmetic on f16 and bf16, single and packed.
#include "rows.cuh"

#define HALF(N, NAME) OP(N, 16, h, NAME ".f16") OP(N, 32, h, NAME ".f16x2")
#define BRAIN(N, NAME) OP(N, 16, b, NAME ".bf16") OP(N, 32, b, NAME ".bf16x2")
#define ALL(N, NAME) HALF(N, NAME) HALF(N, NAME ".ftz") BRAIN(N, NAME)
#define SATURATING(N, NAME) ALL(N, NAME) HALF(N, NAME ".sat") HALF(N, NAME ".ftz.sat")
#define BASIC(NAME) SATURATING(2, NAME) ALL(2, NAME ".rn")
#define EXTREME(NAME) \
  ALL(2, NAME) ALL(2, NAME ".NaN") ALL(2, NAME ".xorsign.abs") ALL(2, NAME ".NaN.xorsign.abs")

#define BOTH_HALVES(FUNCTION, FORMAT, X) (FUNCTION(FORMAT, u16(X)) | FUNCTION(FORMAT, u16(X >> 16)) << 16)
#define SIGN(FORMAT, S, NAME)                                              \
  OP_OF(any_nan(FORMAT, r), 1, 16, 16, (Sample{quiet(FORMAT, S.a)}), NAME) \
  OP_OF(BOTH_HALVES(any_nan, FORMAT, r), 1, 32, 32, (Sample{BOTH_HALVES(quiet, FORMAT, S.a)}), NAME "x2")
#define SIGN_FORMS(NAME) SIGN(F16, h, NAME ".f16") SIGN(F16, h, NAME ".ftz.f16") SIGN(BF16, b, NAME ".bf16")

KERNEL(half_forms) {
  const Sample h = pairs(F16, step), b = pairs(BF16, step);
  BASIC("add") BASIC("sub") BASIC("mul")
  SATURATING(3, "fma.rn") ALL(3, "fma.rn.relu")
  EXTREME("min") EXTREME("max")
  SIGN_FORMS("abs") SIGN_FORMS("neg")
}
