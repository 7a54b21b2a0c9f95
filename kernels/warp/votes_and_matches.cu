// A vote's predicate may be negated, or its result assumed to be the same in every lane. The
// thresholds make each vote hold in no lane of some warps, in some of others, and in all of others.
constexpr int kThreads = 128;
constexpr unsigned kAll = 0xffffffff;

extern "C" __global__ void votes_and_matches(const int* xs, const int* thresholds,
                                             unsigned out[][kThreads]) {
  const int i = threadIdx.x, x = xs[i], threshold = thresholds[i / 32];
  const bool below = x < threshold;
  out[0][i] = __ballot_sync(kAll, below);
  out[1][i] = __ballot_sync(kAll, x & 6);
  out[2][i] = !!__any_sync(kAll, below) + 2 * !!__any_sync(kAll, !below);
  out[3][i] = !!__all_sync(kAll, below) + 2 * !__all_sync(kAll, !below);
  out[4][i] = !!__uni_sync(kAll, below);

  // Each group of eight lanes votes by itself.
  const unsigned group = 0xffu << (i & 24);
  out[5][i] = __ballot_sync(group, x & 1) & group;

  out[6][i] = __match_any_sync(kAll, x >> 4);
  out[7][i] = __match_any_sync(kAll, (unsigned long long)(x & 3) << 40 | below);
  int same;
  out[8][i] = __match_all_sync(kAll, below ? threshold : x, &same);
  out[9][i] = !!same;

  unsigned history = 0;
#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    const bool passes = x >= thresholds[k];
    history = history * 257 + __syncthreads_count(passes);
    history = history * 3 + !!__syncthreads_and(passes);
    history = history * 3 + !!__syncthreads_or(passes);
  }
  out[10][i] = history;
}
