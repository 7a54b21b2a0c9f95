// ptxas fuses the two maxima into one instruction, and can lose the negation on the way.
__global__ void k(const int* in, int* out) {
  const unsigned t = threadIdx.x;
  const int x = in[t], y = in[32 + t], z = in[64 + t];
  out[t] = max(max(-x, y), z);
}
