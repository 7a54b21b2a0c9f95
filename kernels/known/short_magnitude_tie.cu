// The magnitude of -32768 needs all 16 bits, and the shorts arrive packed in one word.
struct Best {
  short big, small;
  int big_at, small_at;
};
__device__ inline unsigned short mag(short v) {
  return v < 0 ? (unsigned short)(0u - (unsigned short)v) : (unsigned short)v;
}
__global__ void k(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  unsigned w[3] = {in[t], in[32 + t], in[64 + t]}, x[3] = {in[96 + t], in[128 + t], in[160 + t]};
  Best a, b;
  memcpy(&a, w, 12);
  memcpy(&b, x, 12);
  Best r = a;
  if (mag(a.big) < mag(b.big) || (!(mag(b.big) < mag(a.big)) && b.big_at < a.big_at)) {
    r.big = b.big;
    r.big_at = b.big_at;
  }
  if (mag(b.small) < mag(a.small) || (!(mag(a.small) < mag(b.small)) && b.small_at < a.small_at)) {
    r.small = b.small;
    r.small_at = b.small_at;
  }
  memcpy(w, &r, 12);
  out[t] = w[0];
  out[32 + t] = w[1];
  out[64 + t] = w[2];
}
