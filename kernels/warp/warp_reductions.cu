// A reduction's result lands in a register that the warp shares, which goes wrong if groups of
// lanes reduce separately. Its minimum and maximum depend on the operand's signedness.
constexpr int kThreads = 128;

__device__ void reduce_all_ways(unsigned mask, unsigned x, unsigned out[][kThreads]) {
  const int i = threadIdx.x;
  out[0][i] = __reduce_add_sync(mask, x);
  out[1][i] = __reduce_add_sync(mask, int(x) >> 5);
  out[2][i] = __reduce_min_sync(mask, x);
  out[3][i] = __reduce_min_sync(mask, int(x));
  out[4][i] = __reduce_max_sync(mask, ~x);
  out[5][i] = __reduce_max_sync(mask, int(~x));
  // One bit from each lane, so that neither result is all zeros or all ones.
  out[6][i] = __reduce_and_sync(mask, ~(1u << x % 32));
  out[7][i] = __reduce_or_sync(mask, 1u << x / 32 % 32);
  out[8][i] = __reduce_xor_sync(mask, x);
}

extern "C" __global__ void warp_reductions(const unsigned* xs, unsigned out[][kThreads]) {
  const unsigned x = xs[threadIdx.x];
  reduce_all_ways(0xffffffff, x, out);
  reduce_all_ways(__match_any_sync(0xffffffff, x % 3), x, out + 9);
}
