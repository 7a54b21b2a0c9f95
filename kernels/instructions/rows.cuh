// Runs instruction forms and folds their results into one row of 32 hashes each.
//
// Element i of the output belongs to row i / 32. The PTX names the rows in order, in comments that
// start with `// row:`.
#pragma once

#include "operands.cuh"

__device__ __noinline__ void fold(u32* out, int row, int step, u64 result) {
  u32* slot = out + row * 32 + threadIdx.x;
  const u64 mixed = (result ^ (step ? *slot : 0) * 0x100000001ull) * 0x9e3779b97f4a7c15 + step;
  *slot = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

// Defines a kernel whose body runs once a step.
#define KERNEL(NAME)                                                     \
  __device__ __noinline__ void NAME##_step(u32* out, int step, int row); \
  extern "C" __global__ void NAME(u32* out) {                            \
    for (int step = 0; step < STEPS; ++step) NAME##_step(out, step, 0);  \
  }                                                                      \
  __device__ __noinline__ void NAME##_step(u32* out, int step, int row)

#define REG16 "h"
#define REG32 "r"
#define REG64 "l"
#define IN(BITS, VALUE) REG##BITS(u##BITS(VALUE))

// One row. TEXT leaves a result `r` of BITS bits in %0, and KEEP is the expression to fold.
#define ROW_OF(KEEP, BITS, NAME, TEXT, ...)                                                 \
  {                                                                                         \
    u##BITS r;                                                                              \
    asm volatile("{ " TEXT " } // row: " NAME : "=" REG##BITS(r) : __VA_ARGS__ : "memory"); \
    fold(out, row++, step, KEEP);                                                           \
  }
#define ROW(...) ROW_OF(r, __VA_ARGS__)

#define ARGS1(BITS, S) " %0, %1;", IN(BITS, S.a)
#define ARGS2(BITS, S) " %0, %1, %2;", IN(BITS, S.a), IN(BITS, S.b)
#define ARGS3(BITS, S) " %0, %1, %2, %3;", IN(BITS, S.a), IN(BITS, S.b), IN(BITS, S.c)

// An instruction with N operands from the sample S, whose result has TO bits or as many as they do.
#define OP_OF(KEEP, N, TO, FROM, S, NAME) FORWARD(ROW_OF, KEEP, TO, NAME, NAME ARGS##N(FROM, S))
#define OP_TO(...) OP_OF(r, __VA_ARGS__)
#define OP(N, BITS, S, NAME) OP_TO(N, BITS, BITS, S, NAME)
#define FORWARD(MACRO, ...) MACRO(__VA_ARGS__)

// Each of these repeats a macro, with one more string for its last argument.
#define SIGNS(M, ...) M(__VA_ARGS__, ".u") M(__VA_ARGS__, ".s")
#define ROUNDINGS(M, ...) \
  M(__VA_ARGS__, ".rn") M(__VA_ARGS__, ".rz") M(__VA_ARGS__, ".rm") M(__VA_ARGS__, ".rp")
#define ORDERS(M, ...)                                                                    \
  M(__VA_ARGS__, ".eq") M(__VA_ARGS__, ".ne") M(__VA_ARGS__, ".lt") M(__VA_ARGS__, ".le") \
  M(__VA_ARGS__, ".gt") M(__VA_ARGS__, ".ge")

// Declares the predicates p and q, and sets q from an operand.
#define PREDICATES(OPERAND) ".reg .pred p, q; setp.lt.s32 q, " OPERAND ", 0; "
#define BOTH_PREDICATES " selp.u32 %0, 1, 0, p; @q or.b32 %0, %0, 2;"

// A video instruction, with the selectors of its result and operands.
#define VIDEO(S, NAME, D, A, B, C)                                                                     \
  ROW(32, NAME " d" D ", a" A ", b" B, NAME " %0" D ", %1" A ", %2" B C ";", IN(32, S.a), IN(32, S.b), \
      IN(32, S.c))
