// ptxas merges a warp's atomics on one address into one, and works out each lane's old value by a
// scan. Every result here is the same in whatever order the threads arrive.
constexpr int kBins = 8;

__device__ void atomic_multiply(unsigned* cell, unsigned factor) {
  for (unsigned seen = 0, assumed = 1; seen != assumed;) {
    assumed = seen;
    seen = atomicCAS(cell, assumed, assumed * factor);
  }
}

extern "C" __global__ void contended_atomics(const int* xs, int* totals, unsigned* histogram,
                                             unsigned* products, int* claimed, float* singles,
                                             double* doubles) {
  __shared__ unsigned bins[kBins];
  const int i = threadIdx.x, x = xs[blockIdx.x * blockDim.x + i];
  const unsigned bin = unsigned(x) % kBins;

  atomicAdd(&totals[0], x);
  atomicXor(&totals[1], x);
  if (x & 1) atomicMin(&totals[2], x >> 3);
  if (x & 2) atomicMax(&totals[3], x >> 5);

  // The ranges that threads reserve must cover the start of `claimed` exactly once.
  if (x & 4) ++claimed[atomicAdd(&totals[4], 1)];
  const int count = x >> 3 & 3, start = atomicAdd(&totals[5], count);
  for (int k = 0; k < count; ++k) ++claimed[gridDim.x * blockDim.x + start + k];

  if (i < kBins) bins[i] = 0;
  __syncthreads();
  atomicAdd(&bins[bin], 1);
  __syncthreads();
  if (i < kBins) atomicAdd(&histogram[i], bins[i]);

  atomic_multiply(&products[bin], x | 1);
  // These sums are of integers small enough never to round.
  atomicAdd(&singles[bin], float(x >> 17));
  atomicAdd(&doubles[bin], double(x));
}
