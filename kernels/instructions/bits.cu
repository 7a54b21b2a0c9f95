// Logic, shifts, permutations, bit fields, and moves that pack and unpack.
#include "rows.cuh"

#define SHIFT(BITS, S, NAME) ROW(BITS, NAME, NAME " %0, %1, %2;", IN(BITS, S.a), IN(32, n))

#define LOGIC(BITS, S)                                                                     \
  OP(2, BITS, S, "and.b" #BITS) OP(2, BITS, S, "or.b" #BITS) OP(2, BITS, S, "xor.b" #BITS) \
  OP(1, BITS, S, "not.b" #BITS) OP(1, BITS, S, "cnot.b" #BITS)                             \
  SHIFT(BITS, S, "shl.b" #BITS) SHIFT(BITS, S, "shr.b" #BITS)                              \
  SHIFT(BITS, S, "shr.u" #BITS) SHIFT(BITS, S, "shr.s" #BITS)

// The ISA restricts a field's position and length to 0..255.
#define SIGNED_FIELDS(BITS, S, SIGN)                                                               \
  OP_TO(1, 32, BITS, S, "bfind" SIGN #BITS) OP_TO(1, 32, BITS, S, "bfind.shiftamt" SIGN #BITS)     \
  ROW(BITS, "bfe" SIGN #BITS, "bfe" SIGN #BITS " %0, %1, %2, %3;", IN(BITS, S.a), IN(32, n % 256), \
      IN(32, m % 256))

#define FIELDS(BITS, S)                                                                        \
  OP_TO(1, 32, BITS, S, "popc.b" #BITS) OP_TO(1, 32, BITS, S, "clz.b" #BITS)                   \
  OP(1, BITS, S, "brev.b" #BITS) SIGNS(SIGNED_FIELDS, BITS, S)                                 \
  ROW(BITS, "bfi.b" #BITS, "bfi.b" #BITS " %0, %1, %2, %3, %4;", IN(BITS, S.a), IN(BITS, S.b), \
      IN(32, n % 256), IN(32, m % 256))

#define COUNTED(MODE)                                   \
  OP(3, 32, (Sample{w.a, w.b, n}), "shf.l" MODE ".b32") \
  OP(3, 32, (Sample{w.a, w.b, n}), "shf.r" MODE ".b32") \
  OP(2, 32, (Sample{n, m}), "bmsk" MODE ".b32")         \
  SHIFT(32, w, "szext" MODE ".u32") SHIFT(32, w, "szext" MODE ".s32")

#define PERMUTE(MODE) OP(3, 32, (Sample{w.a, w.b, noise(step, 20)}), "prmt.b32" MODE)
#define TABLE(LUT) \
  ROW(32, "lop3.b32 " #LUT, "lop3.b32 %0, %1, %2, %3, " #LUT ";", IN(32, w.a), IN(32, w.b), IN(32, w.c))
#define ON_PREDICATES(NAME, OPERANDS)                                                                 \
  ROW(32, NAME, PREDICATES("%1") "setp.lt.s32 p, %2, 0; " NAME OPERANDS BOTH_PREDICATES, IN(32, w.a), \
      IN(32, w.b))

KERNEL(bit_forms) {
  const Sample h = integers(16, step), w = integers(32, step), d = integers(64, step);
  const u32 n = amount(step, 0), m = amount(step, 1);
  LOGIC(16, h) LOGIC(32, w) LOGIC(64, d)
  FIELDS(32, w) FIELDS(64, d)
  COUNTED(".clamp") COUNTED(".wrap")
  PERMUTE("") PERMUTE(".f4e") PERMUTE(".b4e") PERMUTE(".rc8") PERMUTE(".ecl") PERMUTE(".ecr") PERMUTE(".rc16")
  TABLE(0x00) TABLE(0x1b) TABLE(0x80) TABLE(0x96) TABLE(0xca) TABLE(0xe8) TABLE(0xfe)
  OP(3, 32, (Sample{w.a, n % 32, m % 41 - 20ull}), "fns.b32")
  ON_PREDICATES("and.pred", " p, p, q;") ON_PREDICATES("or.pred", " p, p, q;")
  ON_PREDICATES("xor.pred", " p, p, q;") ON_PREDICATES("not.pred", " p, q;")
  ROW(32, "mov.b32 (pack)", "mov.b32 %0, {%1, %2};", IN(16, h.a), IN(16, h.b))
  ROW(64, "mov.b64 (pack 2)", "mov.b64 %0, {%1, %2};", IN(32, w.a), IN(32, w.b))
  ROW(64, "mov.b64 (pack 4)", "mov.b64 %0, {%1, %2, %3, %1};", IN(16, h.a), IN(16, h.b), IN(16, h.c))
  ROW(16, "mov.b32 (unpack)", "mov.b32 {_, %0}, %1;", IN(32, w.a))
  ROW(32, "mov.b64 (unpack 2)", "mov.b64 {_, %0}, %1;", IN(64, d.a))
  ROW(16, "mov.b64 (unpack 4)", "mov.b64 {_, _, %0, _}, %1;", IN(64, d.a))
  ROW(32, "mov.b32 (bytes)",
      ".reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, %1; mov.b32 %0, {b2, b0, b3, b1};", IN(32, w.a))
}
