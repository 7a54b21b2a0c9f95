// The compiler infers which space a pointer is in, to use that space's own instructions. Here that
// differs by lane or by turn, and a write through a generic pointer changes a named variable.
constexpr int kThreads = 96;

__constant__ unsigned constants[2] = {0x9e3779b9, 0x7f4a7c15};

__device__ __noinline__ void update(unsigned* cell, unsigned x) { *cell = *cell * 3 + x; }

extern "C" __global__ void generic_pointers(unsigned* global, unsigned out[][kThreads]) {
  __shared__ unsigned shared[kThreads];
  const unsigned i = threadIdx.x, x = global[i];
  unsigned local = x ^ 0x5555;
  shared[i] = x + 9;

  unsigned* cell = i % 3 == 0 ? &local : i % 3 == 1 ? &shared[i] : &global[i];
  *cell -= i;
  out[0][i] = local;
  out[1][i] = shared[i];
  out[2][i] = *(i & 4 ? &constants[i % 2] : cell);

  // One function is called with each space.
  update(&local, x);
  update(&shared[i], local);
  update(cell, shared[i]);

  // Buffers in three spaces trade roles on each turn.
  unsigned *from = &shared[i], *to = &local, *spare = &global[i];
  for (unsigned turn = 0; turn < i % 11; ++turn) {
    *to += *from * 5;
    unsigned* const used = from;
    from = to, to = spare, spare = used;
  }
  out[3][i] = local;
  out[4][i] = shared[i];
  out[5][i] = cell == from;
}
