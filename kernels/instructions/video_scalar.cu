// The scalar video instructions, with a spread of types and selectors.
//
// ptxas departs from the ISA when it merges into `.h1`, and when it saturates or compares a value
// that needs more than 31 bits and a sign. Forms that saturate or compare get smaller operands.
#include "rows.cuh"

#define WRAPPING(S, NAME)                                                                 \
  VIDEO(S, NAME, "", "", "", "") VIDEO(S, NAME ".add", "", ".b1", ".h1", ", %3")          \
  VIDEO(S, NAME, ".b0", ".h1", ".b3", ", %3") VIDEO(S, NAME, ".b1", "", "", ", %3")       \
  VIDEO(S, NAME, ".b2", ".b0", ".b2", ", %3") VIDEO(S, NAME, ".b3", ".b2", ".b1", ", %3") \
  VIDEO(S, NAME, ".h0", "", ".h0", ", %3")
#define COMPARING(S, NAME) \
  VIDEO(S, NAME ".min", "", ".h1", ".h0", ", %3") VIDEO(S, NAME ".max", "", ".h0", ".b3", ", %3")

#define ARITHMETIC(NAME)                                                                             \
  WRAPPING(w, NAME ".u32.u32.u32") WRAPPING(w, NAME ".s32.s32.s32") WRAPPING(w, NAME ".s32.u32.s32") \
  VIDEO(w, NAME ".s32.s32.s32.sat", "", "", "", "")                                                  \
  VIDEO(w, NAME ".s32.s32.s32.sat.add", "", "", "", ", %3")                                          \
  COMPARING(w, NAME ".s32.s32.s32") COMPARING(w, NAME ".s32.s32.s32.sat")                            \
  VIDEO(ordered, NAME ".u32.u32.u32.sat", ".b1", "", "", ", %3")                                     \
  VIDEO(ordered, NAME ".s32.u32.u32.sat", ".h0", "", "", ", %3")                                     \
  VIDEO(ordered, NAME ".u32.u32.u32.max", "", "", "", ", %3")

#define SHIFT(NAME)                                                                      \
  WRAPPING(counts, NAME ".u32.u32.u32.clamp") WRAPPING(counts, NAME ".s32.s32.u32.wrap") \
  VIDEO((Sample{ordered.a % 32, ordered.b % 4, w.c}), NAME ".u32.u32.u32.sat.clamp", ".b2", "", "", ", %3")

#define COMPARE(TYPES, ORDER) VIDEO(w, "vset" TYPES ORDER, "", "", ".h1", "")

#define MULTIPLY(S, NAME)                                                                              \
  VIDEO(w, NAME, "", "", "", ", %3") VIDEO(S, NAME ".sat", "", "", ".h0", ", %3")                      \
  VIDEO(S, NAME ".po.shr7", "", ".h1", ".b1", ", %3") VIDEO(S, NAME ".sat.shr15", "", "", "", ", %3")  \
  ROW(32, NAME ".sat (-a)", NAME ".sat %0, -%1.h0, %2.h1, %3;", IN(32, w.a), IN(32, w.b), IN(32, w.c)) \
  ROW(32, NAME ".sat (-c)", NAME ".sat %0, %1.h0, %2.b0, -%3;", IN(32, w.a), IN(32, w.b), IN(32, w.c))

KERNEL(scalar_video_forms) {
  const Sample w = integers(32, step), positive{w.a / 2, w.b / 2, w.c / 2};
  const Sample ordered{max(w.a, w.b) / 4, min(w.a, w.b) / 4, w.c / 2};
  const Sample counts{w.a, amount(step, 0) * 0x01010101ull >> step % 2 * 24, w.c};
  ARITHMETIC("vadd") ARITHMETIC("vsub") ARITHMETIC("vabsdiff") ARITHMETIC("vmin") ARITHMETIC("vmax")
  SHIFT("vshl") SHIFT("vshr")
  ORDERS(COMPARE, ".s32.u32") WRAPPING(w, "vset.u32.s32.lt") COMPARING(positive, "vset.s32.s32.ge")
  MULTIPLY(positive, "vmad.u32.u32.u32") MULTIPLY(w, "vmad.s32.s32.s32")
  MULTIPLY(positive, "vmad.s32.u32.s32")
}
