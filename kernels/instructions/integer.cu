// Integer arithmetic in every width and signedness.
#include "rows.cuh"

#define ARITHMETIC(BITS, S, SIGN)             \
  OP(2, BITS, S, "add" SIGN #BITS)            \
  OP(2, BITS, S, "sub" SIGN #BITS)            \
  OP(2, BITS, S, "min" SIGN #BITS)            \
  OP(2, BITS, S, "max" SIGN #BITS)            \
  OP(2, BITS, S, "mul.lo" SIGN #BITS)         \
  OP(2, BITS, S, "mul.hi" SIGN #BITS)         \
  OP(3, BITS, S, "mad.lo" SIGN #BITS)         \
  OP(3, BITS, S, "mad.hi" SIGN #BITS)         \
  OP(3, BITS, S, "sad" SIGN #BITS)            \
  OP(2, BITS, divisible(S), "div" SIGN #BITS) \
  OP(2, BITS, divisible(S), "rem" SIGN #BITS)

#define WIDTH(BITS, S) \
  SIGNS(ARITHMETIC, BITS, S) OP(1, BITS, S, "abs.s" #BITS) OP(1, BITS, S, "neg.s" #BITS)

#define WIDE(TO, FROM, S, ADDEND, SIGN)                                                                  \
  OP_TO(2, TO, FROM, S, "mul.wide" SIGN #FROM)                                                           \
  ROW(TO, "mad.wide" SIGN #FROM, "mad.wide" SIGN #FROM " %0, %1, %2, %3;", IN(FROM, S.a), IN(FROM, S.b), \
      IN(TO, ADDEND))

#define WORD_ONLY(S, SIGN)                                                                        \
  OP(2, 32, S, "mul24.lo" SIGN "32") OP(2, 32, S, "mul24.hi" SIGN "32")                           \
  OP(3, 32, S, "mad24.lo" SIGN "32") OP(3, 32, S, "mad24.hi" SIGN "32")                           \
  OP(2, 32, S, "add" SIGN "16x2") OP(2, 32, S, "min" SIGN "16x2") OP(2, 32, S, "max" SIGN "16x2") \
  DOT(S, SIGN "32.u32") DOT(S, SIGN "32.s32")

#define DOT(S, TYPES) OP(3, 32, S, "dp4a" TYPES) OP(3, 32, S, "dp2a.lo" TYPES) OP(3, 32, S, "dp2a.hi" TYPES)

// Division by zero gives a value that depends on the machine.
__device__ inline Sample divisible(Sample s) { return {s.a, s.b ? s.b : 3, s.c}; }

KERNEL(integer_forms) {
  const Sample h = integers(16, step), w = integers(32, step), d = integers(64, step);
  WIDTH(16, h) WIDTH(32, w) WIDTH(64, d)
  SIGNS(WIDE, 32, 16, h, w.c) SIGNS(WIDE, 64, 32, w, d.c)
  SIGNS(WORD_ONLY, w)
  OP(2, 32, w, "add.sat.s32") OP(2, 32, w, "sub.sat.s32")
  OP(3, 32, w, "mad.hi.sat.s32") OP(3, 32, w, "mad24.hi.sat.s32")
  OP(2, 32, w, "min.relu.s32") OP(2, 32, w, "max.relu.s32")
  OP(2, 32, w, "min.relu.s16x2") OP(2, 32, w, "max.relu.s16x2")
}
