// Comparisons, selections and tests of a number's class.
#include "rows.cuh"

#define COMPARE(BITS, S, NAME, RESULT, LAST)                                                                \
  ROW(32, NAME, PREDICATES("%3") NAME RESULT ", %1, %2" LAST BOTH_PREDICATES, IN(BITS, S.a), IN(BITS, S.b), \
      IN(32, w.c))
#define SETP(BITS, S, TYPE, ORDER) COMPARE(BITS, S, "setp" ORDER TYPE, " p", ";")
#define SETP_BOTH(BITS, S, TYPE, ORDER) COMPARE(BITS, S, "setp" ORDER TYPE, " p|q", ";")

#define INTEGER(BITS, S)                                                                                     \
  ORDERS(SETP, BITS, S, ".u" #BITS) ORDERS(SETP, BITS, S, ".s" #BITS)                                        \
  SETP(BITS, S, ".b" #BITS, ".eq") SETP(BITS, S, ".u" #BITS, ".lo") SETP(BITS, S, ".u" #BITS, ".ls")         \
  SETP(BITS, S, ".u" #BITS, ".hi") SETP(BITS, S, ".u" #BITS, ".hs")                                          \
  ROW(BITS, "selp.b" #BITS, PREDICATES("%3") "selp.b" #BITS " %0, %1, %2, q;", IN(BITS, S.a), IN(BITS, S.b), \
      IN(32, w.c))                                                                                           \
  SELECT(BITS, S, "slct.b" #BITS ".s32", w) SELECT(BITS, S, "slct.b" #BITS ".f32", f)                        \
  SELECT(BITS, S, "slct.ftz.b" #BITS ".f32", f)
#define SELECT(BITS, S, NAME, BY) \
  ROW(BITS, NAME, NAME " %0, %1, %2, %3;", IN(BITS, S.a), IN(BITS, S.b), IN(32, BY.c))

#define FLOAT(M, BITS, S, TYPE) \
  ORDERS(M, BITS, S, TYPE) ORDERS(M, BITS, S, "u" TYPE) M(BITS, S, TYPE, ".num") M(BITS, S, TYPE, ".nan")

#define COMBINED(HOW)                                                                                     \
  COMPARE(32, w, "setp.lt" HOW ".s32", " p|q", ", q;")                                                    \
  COMPARE(32, f, "setp.geu" HOW ".f32", " p|q", ", !q;")                                                  \
  COMPARE(32, hh, "setp.gt" HOW ".f16x2", " p|q", ", q;")                                                 \
  ROW(32, "set.le" HOW ".u32.u32", PREDICATES("%3") "set.le" HOW ".u32.u32 %0, %1, %2, !q;", IN(32, w.a), \
      IN(32, w.b), IN(32, w.c))

#define SET(TO, TYPE)                                                                  \
  OP_TO(2, TO, 16, h, "set.lt" TYPE ".s16") OP_TO(2, TO, 32, w, "set.ge" TYPE ".u32")  \
  OP_TO(2, TO, 64, d, "set.gt" TYPE ".s64") OP_TO(2, TO, 32, f, "set.neu" TYPE ".f32") \
  OP_TO(2, TO, 64, g, "set.le" TYPE ".f64")

#define CLASS(BITS, S, WHICH)                                                                               \
  ROW(32, "testp" WHICH ".f" #BITS, ".reg .pred p; testp" WHICH ".f" #BITS " p, %1; selp.u32 %0, 1, 0, p;", \
      IN(BITS, S.a))
#define CLASSES(BITS, S)                                                          \
  CLASS(BITS, S, ".finite") CLASS(BITS, S, ".infinite") CLASS(BITS, S, ".number") \
  CLASS(BITS, S, ".notanumber") CLASS(BITS, S, ".normal") CLASS(BITS, S, ".subnormal")

KERNEL(compare_forms) {
  const Sample h = integers(16, step), w = integers(32, step), d = integers(64, step);
  const Sample f = reals(F32, step), g = reals(F64, step), hh = pairs(F16, step), bb = pairs(BF16, step);
  INTEGER(16, h) INTEGER(32, w) INTEGER(64, d)
  FLOAT(SETP, 32, f, ".f32") FLOAT(SETP, 32, f, ".ftz.f32") FLOAT(SETP, 64, g, ".f64")
  FLOAT(SETP, 16, hh, ".f16") FLOAT(SETP, 16, bb, ".bf16")
  FLOAT(SETP_BOTH, 32, hh, ".ftz.f16x2") FLOAT(SETP_BOTH, 32, bb, ".bf16x2")
  COMBINED(".and") COMBINED(".or") COMBINED(".xor")
  SET(32, ".u32") SET(32, ".s32") SET(32, ".f32") SET(16, ".f16") SET(16, ".bf16")
  OP(2, 32, f, "set.eq.ftz.f32.f32") OP(2, 16, hh, "set.lt.f16.f16") OP(2, 16, hh, "set.eq.ftz.u16.f16")
  OP_TO(2, 32, 16, hh, "set.gtu.s32.f16") OP_TO(2, 32, 16, bb, "set.ne.u32.bf16")
  OP(2, 32, hh, "set.le.f16x2.f16x2") OP(2, 32, hh, "set.equ.u32.f16x2")
  OP(2, 32, bb, "set.ge.bf16x2.bf16x2") OP(2, 32, bb, "set.ltu.s32.bf16x2")
  CLASSES(32, f) CLASSES(64, g)
}
