// Two shifts that total 32 bits leave zero, so adding 1000 cannot carry.
__global__ void k(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  unsigned r;
#ifdef __CUDACC__
  asm("{ .reg .b32 s, lo;\n"
      "shl.b32 s, %1, 3;\n"
      "shl.b32 s, s, 29;\n"
      "add.cc.u32 lo, s, 1000;\n"
      "addc.u32 %0, 7, 0; }"
      : "=r"(r)
      : "r"(in[t]));
#else
  r = 7 + (((in[t] << 3 << 29) + 1000ull) >> 32);
#endif
  out[t] = r;
}
