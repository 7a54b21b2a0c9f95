__device__ inline long long multiply_add(long long a, long long b, long long c) {
  long long r;
  asm("mad.lo.s64 %0, %1, %2, %3;" : "=l"(r) : "l"(a), "l"(b), "l"(c));
  return r;
}

__device__ inline unsigned long long shift_left(unsigned long long a, unsigned count) {
  unsigned long long r;
  asm("shl.b64 %0, %1, %2;" : "=l"(r) : "l"(a), "r"(count));
  return r;
}

// PTX clamps a shift count to the width, so nothing of the sum is left.
__global__ void k(const long long* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  out[t] = shift_left(multiply_add(in[t], 0x20001, 0x3fffffff), 127);
}
