// Loads, stores and atomics in each state space. Every thread has a cell of its own.
#include "rows.cuh"

__device__ ulonglong2 global_cells[32];

// Fills the cell, whose address in SPACE is in %1, and then runs TEXT.
#define ON_CELL(KEEP, BITS, SPACE, CELL, NAME, S, TEXT)                                    \
  ROW_OF(KEEP, BITS, NAME, ".reg .b" #BITS " t; st" SPACE ".v2.b64 [%1], {%2, %3}; " TEXT, \
         IN(64, CELL), IN(64, S.a), IN(64, d.b), IN(BITS, S.b), IN(BITS, S.c))

#define LOAD(SPACE, CELL, TYPE) \
  ON_CELL(r, 64, SPACE, CELL, "ld" SPACE TYPE, d, "ld" SPACE TYPE " %0, [%1+4];")
#define LOADS(SPACE, CELL, SIGN) \
  LOAD(SPACE, CELL, SIGN "8") LOAD(SPACE, CELL, SIGN "16") LOAD(SPACE, CELL, SIGN "32")
#define STORE(SPACE, CELL, TYPE, VALUE)                                                    \
  ON_CELL(r, 64, SPACE, CELL, "st" SPACE TYPE, d, "st" SPACE TYPE " [%1+4], " VALUE "; ld" \
      SPACE ".b64 %0, [%1];")

#define PLAIN(SPACE, CELL)                                                                   \
  SIGNS(LOADS, SPACE, CELL) STORE(SPACE, CELL, ".b8", "%5") STORE(SPACE, CELL, ".b16", "%5") \
  STORE(SPACE, CELL, ".b32", "%5") STORE(SPACE, CELL, ".v2.b16", "{%4, %5}")                 \
  ON_CELL(r, 64, SPACE, CELL, "ld" SPACE ".v4.b32", d,                                       \
          ".reg .b32 v<4>; ld" SPACE ".v4.b32 {v0, v1, v2, v3}, [%1]; mov.b64 %0, {v3, v0};")

// What each update leaves in memory; the exchange at the end also shows what an atomic returns.
#define UPDATE_OF(KEEP, BITS, SPACE, CELL, S, NAME, OPERANDS)                                           \
  ON_CELL(KEEP, BITS, SPACE, CELL, "atom" SPACE NAME, S, "atom" SPACE NAME " t, [%1], " OPERANDS "; ld" \
      SPACE ".b" #BITS " %0, [%1];")
#define UPDATE(BITS, SPACE, CELL, S, NAME) UPDATE_OF(r, BITS, SPACE, CELL, S, NAME, "%4")

#define INTEGER(BITS, SPACE, CELL, S)                                                                        \
  UPDATE(BITS, SPACE, CELL, S, ".add.u" #BITS) UPDATE(BITS, SPACE, CELL, S, ".and.b" #BITS)                  \
  UPDATE(BITS, SPACE, CELL, S, ".or.b" #BITS) UPDATE(BITS, SPACE, CELL, S, ".xor.b" #BITS)                   \
  UPDATE(BITS, SPACE, CELL, S, ".min.u" #BITS) UPDATE(BITS, SPACE, CELL, S, ".min.s" #BITS)                  \
  UPDATE(BITS, SPACE, CELL, S, ".max.u" #BITS) UPDATE(BITS, SPACE, CELL, S, ".max.s" #BITS)                  \
  UPDATE(BITS, SPACE, CELL, S, ".exch.b" #BITS) UPDATE_OF(r, BITS, SPACE, CELL, S, ".cas.b" #BITS, "%4, %5") \
  ON_CELL(r, BITS, SPACE, CELL, "atom" SPACE ".exch.b" #BITS " (returned)", S, "atom" SPACE ".exch.b"        \
      #BITS " %0, [%1], %4;")

#define ATOMIC(SPACE, CELL)                                                                       \
  INTEGER(32, SPACE, CELL, w) INTEGER(64, SPACE, CELL, d)                                         \
  UPDATE(32, SPACE, CELL, w, ".inc.u32") UPDATE(32, SPACE, CELL, w, ".dec.u32")                   \
  UPDATE_OF(r, 16, SPACE, CELL, h, ".cas.b16", "%4, %5") UPDATE(32, SPACE, CELL, f, ".add.f32")   \
  UPDATE_OF(any_nan(F64, r), 64, SPACE, CELL, g, ".add.f64", "%4")                                \
  UPDATE(16, SPACE, CELL, hh, ".add.noftz.f16") UPDATE(32, SPACE, CELL, hh, ".add.noftz.f16x2")   \
  UPDATE(16, SPACE, CELL, bb, ".add.noftz.bf16") UPDATE(32, SPACE, CELL, bb, ".add.noftz.bf16x2") \
  ON_CELL(r, 32, SPACE, CELL, "red" SPACE ".add.f32", f, "red" SPACE ".add.f32 [%1], %4; ld"      \
      SPACE ".b32 %0, [%1];")

KERNEL(memory_forms) {
  __shared__ ulonglong2 shared_cells[32];
  ulonglong2 local_cell;
  const Sample h = integers(16, step), w = integers(32, step), d = integers(64, step);
  const Sample f = reals(F32, step), hh = pairs(F16, step), bb = pairs(BF16, step);
  const Sample g{quiet(F64, real(F64, step, 0)), quiet(F64, real(F64, step, 1))};
  const u64 global = __cvta_generic_to_global(&global_cells[threadIdx.x]);
  const u64 shared = __cvta_generic_to_shared(&shared_cells[threadIdx.x]);
  const u64 local = __cvta_generic_to_local(&local_cell);
  void* const generic = step % 2 ? &global_cells[threadIdx.x] : &shared_cells[threadIdx.x];
  PLAIN(".global", global) PLAIN(".shared", shared) PLAIN(".local", local) PLAIN("", generic)
  ATOMIC(".global", global) ATOMIC(".shared", shared) ATOMIC("", generic)
}
