// Four separate updates of a union's member are merged into one vector store.
__device__ inline unsigned flip(unsigned x) { return __byte_perm(x, 0, 0x0123); }
__global__ void k(const unsigned* in, unsigned* out) {
  const unsigned t = threadIdx.x;
  union Cell {
    ulonglong4 wide;
    uint4 quad;
  };
  __shared__ Cell slot[32];
  slot[t].quad = reinterpret_cast<const uint4*>(in)[t];
  uint4* v = &slot[t].quad;
  v->x = flip(v->x);
  v->y = flip(v->y);
  v->z = flip(v->z);
  v->w = flip(v->w);
  if (t == 0) {
    out[0] = slot[0].quad.x;
    out[1] = slot[0].quad.y;
    out[2] = slot[0].quad.z;
    out[3] = slot[0].quad.w;
  }
}
