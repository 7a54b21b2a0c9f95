// The SIMD video instructions, with a spread of types and selectors.
#include "rows.cuh"

#define SIMD(NAME, REST)                                                                             \
  VIDEO(w, NAME "2" REST, "", "", "", ", %3") VIDEO(w, NAME "2" REST, ".h1", ".h03", ".h21", ", %3") \
  VIDEO(w, NAME "4" REST, "", "", "", ", %3") VIDEO(w, NAME "4" REST, ".b310", ".b7250", ".b1146", ", %3")
#define SIMD_ARITHMETIC(NAME)                                                              \
  SIMD(NAME, ".u32.u32.u32") SIMD(NAME, ".u32.u32.u32.sat") SIMD(NAME, ".s32.s32.s32.sat") \
  SIMD(NAME, ".u32.s32.u32.sat") SIMD(NAME, ".s32.s32.s32.add") SIMD(NAME, ".u32.u32.u32.add")
#define SIMD_COMPARE(TYPES, ORDER) SIMD("vset", TYPES ORDER)

KERNEL(simd_video_forms) {
  const Sample w = integers(32, step);
  SIMD_ARITHMETIC("vadd") SIMD_ARITHMETIC("vsub") SIMD_ARITHMETIC("vavrg")
  SIMD_ARITHMETIC("vabsdiff") SIMD_ARITHMETIC("vmin") SIMD_ARITHMETIC("vmax")
  ORDERS(SIMD_COMPARE, ".s32.s32") SIMD("vset", ".u32.u32.lt") SIMD("vset", ".u32.s32.ge.add")
}
