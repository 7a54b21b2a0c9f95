// Lanes part ways, and meet only where a mask says so. Code that is moved, merged or duplicated
// across such a meeting exchanges stale values or hangs.
constexpr int kThreads = 64;
constexpr unsigned kAll = 0xffffffff;

extern "C" __global__ void reconvergence(const unsigned* xs, unsigned out[][kThreads]) {
  __shared__ unsigned mailbox[kThreads];
  const unsigned i = threadIdx.x, lane = i % 32;
  unsigned x = xs[i];

  // Lanes leave this loop on different turns.
  while (x % 8 != 0) x = x * 5 + 1;
  mailbox[i] = x;
  __syncwarp();
  out[0][i] = mailbox[i ^ 13];

  // The two sides of a branch meet at different instructions.
  if (x & 8) {
    x = __shfl_xor_sync(kAll, x * 3, 1) + 7;
  } else {
    x ^= __shfl_xor_sync(kAll, x >> 3, 1);
  }
  out[1][i] = x;

  // The mask shrinks as lanes finish.
  unsigned mask = kAll, history = 0;
  for (unsigned left = x % 7;; --left) {
    mask = __ballot_sync(mask, left > 0) & mask;
    if (left == 0) break;
    history = history * 31 + mask;
  }
  out[2][i] = history;

  // Finished lanes stay in this loop for the sake of the others.
  unsigned turns = 0;
  for (unsigned rest = x % 1000; __any_sync(kAll, rest > lane); rest /= 3) turns = turns * 3 + rest;
  out[3][i] = turns;

  // Some lanes exit, and the rest go on together.
  out[4][i] = 0;
  if (lane >= 20) return;
  out[4][i] = __shfl_sync(0xfffff, x, 19 - lane);
}
