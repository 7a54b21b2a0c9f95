// Narrowed to 16 bits, the magnitude of -32768 is -32768. Inline abs.s16 would leave that open.
__global__ void k(const short* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  const short x = in[t];
  out[t] = (short)(x < 0 ? (unsigned short)-x : (unsigned short)x);
}
