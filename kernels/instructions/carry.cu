// Extended-precision arithmetic: each form's result, and the carry that it leaves.
#include "rows.cuh"

// KIND, "add" or "sub", sets the flag at random beforehand and reads it afterwards.
#define CHAIN(BITS, S, KIND, NAME, LABEL, OPERANDS, AFTER)                                      \
  ROW(BITS, NAME LABEL,                                                                         \
      ".reg .b" #BITS " t; " KIND ".cc.u" #BITS " t, %4, %3; " NAME " t, " OPERANDS "; " AFTER, \
      IN(BITS, S.a), IN(BITS, S.b), IN(BITS, S.c), IN(BITS, noise(step, 20)))

#define RESULT(BITS, S, KIND, NAME, OPERANDS) \
  CHAIN(BITS, S, KIND, NAME, "", OPERANDS, "mov.b" #BITS " %0, t;")
#define WITH_FLAG(BITS, S, KIND, NAME, OPERANDS) \
  RESULT(BITS, S, KIND, NAME, OPERANDS)          \
  CHAIN(BITS, S, KIND, NAME, " (flag)", OPERANDS, KIND "c.u" #BITS " %0, 0, 0;")

#define FAMILY(BITS, S, KIND, NAME, HALF, TYPE, OPERANDS)      \
  WITH_FLAG(BITS, S, KIND, NAME HALF ".cc" TYPE, OPERANDS)     \
  WITH_FLAG(BITS, S, KIND, NAME "c" HALF ".cc" TYPE, OPERANDS) \
  RESULT(BITS, S, KIND, NAME "c" HALF TYPE, OPERANDS)

#define FORMS(BITS, S, SIGN)                                     \
  FAMILY(BITS, S, "add", "add", "", SIGN #BITS, "%1, %2")        \
  FAMILY(BITS, S, "sub", "sub", "", SIGN #BITS, "%1, %2")        \
  FAMILY(BITS, S, "add", "mad", ".lo", SIGN #BITS, "%1, %2, %3") \
  FAMILY(BITS, S, "add", "mad", ".hi", SIGN #BITS, "%1, %2, %3")

KERNEL(carry_forms) {
  const Sample w = integers(32, step), d = integers(64, step);
  SIGNS(FORMS, 32, w) SIGNS(FORMS, 64, d)
}
