__device__ inline int add(int a, int b) {
  int r;
  asm("add.sat.s32 %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

// The magnitude is taken in unsigned arithmetic, where that of -2^31 is defined and wraps.
__global__ void k(const int* in, int* out) {
  const unsigned t = threadIdx.x;
  const int x = in[t];
  out[t] = add(x < 0 ? 0 - (unsigned)x : (unsigned)x, 0);
}
