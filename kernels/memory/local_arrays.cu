// An array with a computed index lives on the stack or becomes a chain of selects. Its initialiser
// may become wide stores, and arrays whose lives do not overlap may share their space.
constexpr int kThreads = 64, kItems = 9;

template <class T, int Count>
__device__ unsigned digest(const T (&items)[Count]) {
  unsigned hash = 0;
  for (T item : items) hash = hash * 31 + item;
  return hash;
}

extern "C" __global__ void local_arrays(const int xs[][kThreads], unsigned out[][kThreads]) {
  const int i = threadIdx.x;
  int sorted[kItems];
  for (int k = 0; k < kItems; ++k) {
    const int x = xs[k][i];
    int at = k;
    for (; at > 0 && sorted[at - 1] > x; --at) sorted[at] = sorted[at - 1];
    sorted[at] = x;
  }
  {
    unsigned char counts[13] = {};
    for (unsigned x : sorted) ++counts[x % 13];
    out[0][i] = digest(counts);
  }
  {
    short partly_set[11] = {-1, 2, -3};
    partly_set[i % 11] ^= sorted[i % kItems];
    out[1][i] = digest(partly_set);
  }
  {
    signed char grid[3][5];
    memset(grid, 0x81, sizeof grid);
    grid[i % 3][i % 5] = sorted[4];
    out[2][i] = digest(grid[i / 4 % 3]);
  }
  int pair[2] = {sorted[0], sorted[1]};
  pair[i % 2] = sorted[8];
  out[3][i] = digest(pair);
  out[4][i] = digest(sorted);
}
