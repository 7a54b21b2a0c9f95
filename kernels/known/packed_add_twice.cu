// The second sum's high half is never used, which tempts ptxas to narrow the shared constant.
__global__ void k(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  unsigned short a0, a1, b0, b1;
#ifdef __CUDACC__
  unsigned a, b;
  asm("{ .reg .b32 one, x, y;\n"
      "mov.b32 one, 0x00010001;\n"
      "add.s16x2 x, %2, one;\n"
      "add.s16x2 y, %3, one;\n"
      "mov.b32 %0, x;\n"
      "mov.b32 %1, y; }"
      : "=r"(a), "=r"(b)
      : "r"(in[t]), "r"(in[32 + t]));
  asm("mov.b32 {%0, %1}, %2;" : "=h"(a0), "=h"(a1) : "r"(a));
  asm("mov.b32 {%0, %1}, %2;" : "=h"(b0), "=h"(b1) : "r"(b));
#else
  a0 = in[t] + 1, a1 = (in[t] >> 16) + 1, b0 = in[32 + t] + 1;
#endif
  out[t] = a0 % 1000u;
  out[32 + t] = a1 % 1000u;
  out[64 + t] = b0 % 1000u;
}
