// Each idiom invites the compiler to reuse a load, drop a store or reorder the two, which is wrong
// in the threads whose addresses overlap. `a` and `b` are the same buffer.
constexpr int kThreads = 128, kCells = 8;

extern "C" __global__ void aliasing_pointers(unsigned* a, unsigned* b, unsigned out[][kThreads]) {
  const unsigned i = threadIdx.x, first = i % 4, second = i / 4 % 4;
  a += i * kCells, b += i * kCells;
  unsigned *p = a + first, *q = b + second;

  const unsigned before = *p;
  *q += 5;
  out[0][i] = *p * 3 - before;

  // The first store is dead only if `q` points elsewhere.
  *p = before ^ i;
  const unsigned between = *q;
  *p = before * 7;
  out[1][i] = between;

  // Bytes may alias anything.
  const unsigned whole = a[1];
  reinterpret_cast<unsigned char*>(b)[i % 16] ^= 0x5a;
  out[2][i] = a[1] - whole;

  // Neither `*p` nor `*q` can stay in a register through the loop.
  for (int k = 0; k < 4; ++k) *p += *q * 2 + a[k];
  out[3][i] = *p;

  // Merging these into one wide load and store would miss what the earlier turns wrote.
  for (int k = 0; k < 4; ++k) b[first + k] = a[k] + a[k + 4];
}
