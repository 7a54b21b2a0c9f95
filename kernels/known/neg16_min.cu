// Negated in a 32-bit register and not narrowed again, -32768 becomes +32768.
__global__ void k(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  short h = (short)in[t], n;
#ifdef __CUDACC__
  asm("neg.s16 %0, %1;" : "=h"(n) : "h"(h));
#else
  n = (short)-h;
#endif
  out[t] = (int)n;
  out[32 + t] = n > 0;
}
