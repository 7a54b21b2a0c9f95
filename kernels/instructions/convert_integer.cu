// Conversions to and from integers. Eight-bit values travel in 16-bit registers.
#include "rows.cuh"

#define EACH_TARGET(M, ...)                                                                                 \
  M(16, ".u8", __VA_ARGS__) M(16, ".s8", __VA_ARGS__) M(16, ".u16", __VA_ARGS__) M(16, ".s16", __VA_ARGS__) \
  M(32, ".u32", __VA_ARGS__) M(32, ".s32", __VA_ARGS__) M(64, ".u64", __VA_ARGS__)                          \
  M(64, ".s64", __VA_ARGS__)

#define CVT(TO, TARGET, FROM, S, SOURCE, HOW) OP_TO(1, TO, FROM, S, "cvt" HOW TARGET SOURCE)

#define FROM_INTEGER(FROM, S, WIDTH, SIGN)        \
  EACH_TARGET(CVT, FROM, S, SIGN WIDTH, "")       \
  ROUNDINGS(CVT, 16, ".f16", FROM, S, SIGN WIDTH) \
  ROUNDINGS(CVT, 32, ".f32", FROM, S, SIGN WIDTH) \
  ROUNDINGS(CVT, 64, ".f64", FROM, S, SIGN WIDTH)

// ptxas refuses `.sat` where the target holds every value of the source.
#define NARROWING(FROM, S, SIGN)                                                          \
  CVT(16, ".u8", FROM, S, SIGN #FROM, ".sat") CVT(16, ".s8", FROM, S, SIGN #FROM, ".sat") \
  ROUNDINGS(CVT, 16, ".bf16", FROM, S, SIGN #FROM) CVT(32, ".f32", FROM, S, SIGN #FROM, ".rn.sat")
#define TO_SHORT(FROM, S, SIGN) \
  CVT(16, ".u16", FROM, S, SIGN #FROM, ".sat") CVT(16, ".s16", FROM, S, SIGN #FROM, ".sat")
#define TO_WORD(S, SIGN) CVT(32, ".u32", 64, S, SIGN "64", ".sat") CVT(32, ".s32", 64, S, SIGN "64", ".sat")
#define OTHER_SIGN(BITS, S) \
  CVT(BITS, ".u" #BITS, BITS, S, ".s" #BITS, ".sat") CVT(BITS, ".s" #BITS, BITS, S, ".u" #BITS, ".sat")

#define FROM_FLOAT(FROM, S, SOURCE, FLUSH, ROUNDING) EACH_TARGET(CVT, FROM, S, SOURCE, ROUNDING "i" FLUSH)
#define FROM_BRAIN(S, ROUNDING)                                                               \
  CVT(16, ".s16", 16, S, ".bf16", ROUNDING "i") CVT(32, ".u32", 16, S, ".bf16", ROUNDING "i") \
  CVT(32, ".s32", 16, S, ".bf16", ROUNDING "i") CVT(64, ".s64", 16, S, ".bf16", ROUNDING "i")

#define PACK(S, SIGN)                                                                      \
  OP(2, 32, S, "cvt.pack.sat" SIGN "16.s32") OP(3, 32, S, "cvt.pack.sat" SIGN "8.s32.b32") \
  OP(3, 32, S, "cvt.pack.sat" SIGN "4.s32.b32") OP(3, 32, S, "cvt.pack.sat" SIGN "2.s32.b32")

KERNEL(integer_conversions) {
  const Sample h = integers(16, step), w = integers(32, step), d = integers(64, step);
  const Sample half = reals(F16, step), brain = reals(BF16, step), f = reals(F32, step), g = reals(F64, step);
  SIGNS(FROM_INTEGER, 16, h, "8") SIGNS(FROM_INTEGER, 16, h, "16")
  SIGNS(FROM_INTEGER, 32, w, "32") SIGNS(FROM_INTEGER, 64, d, "64")
  SIGNS(NARROWING, 16, h) SIGNS(NARROWING, 32, w) SIGNS(NARROWING, 64, d)
  SIGNS(TO_SHORT, 32, w) SIGNS(TO_SHORT, 64, d) SIGNS(TO_WORD, d)
  OTHER_SIGN(16, h) OTHER_SIGN(32, w) OTHER_SIGN(64, d)
  ROUNDINGS(FROM_FLOAT, 16, half, ".f16", "") ROUNDINGS(FROM_BRAIN, brain)
  ROUNDINGS(FROM_FLOAT, 32, f, ".f32", "") ROUNDINGS(FROM_FLOAT, 32, f, ".f32", ".ftz")
  ROUNDINGS(FROM_FLOAT, 64, g, ".f64", "")
  SIGNS(PACK, w)
}
