// A shuffle's mode and width are packed into one operand, a 64-bit value moves as two halves, and
// a shuffle followed by a test of the lane may become one predicated instruction.
constexpr int kThreads = 64;
constexpr unsigned kAll = 0xffffffff;
using u64 = unsigned long long;

extern "C" __global__ void shuffle_modes(const u64* xs, unsigned width, u64 out[][kThreads]) {
  const unsigned i = threadIdx.x, lane = i % 32;
  const u64 wide = xs[i];
  const unsigned x = wide;
  out[0][i] = __shfl_sync(kAll, x, 31);
  out[1][i] = __shfl_sync(kAll, wide, x % 32, 8);
  out[2][i] = __shfl_up_sync(kAll, int(x), 3, 16);
  out[3][i] = __shfl_up_sync(kAll, wide, x % 4, width);
  out[4][i] = __shfl_down_sync(kAll, wide, 5);
  out[5][i] = __shfl_down_sync(kAll, x, 1, width);
  // A lane may read from an earlier group, but gets its own value in place of a later one's.
  out[6][i] = __shfl_xor_sync(kAll, x, 9, 8);
  out[7][i] = (long long)__shfl_xor_sync(kAll, double(int(x)), 21);
  out[8][i] = (long long)__shfl_sync(kAll, float(short(x)), lane + 1);

  unsigned scan = x;
  for (unsigned step = 1; step < 32; step *= 2) {
    const unsigned earlier = __shfl_up_sync(kAll, scan, step);
    if (lane >= step) scan += earlier;
  }
  out[9][i] = scan;

  u64 sum = wide;
  for (unsigned flip = width / 2; flip > 0; flip /= 2) sum += __shfl_xor_sync(kAll, sum, flip);
  out[10][i] = sum;
}
