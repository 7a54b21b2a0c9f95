#include <curand_kernel.h>

__device__ unsigned hits;

// The generator is seeded and the count is an integer, so every run gives the same.
__global__ void throw_darts(int each) {
  curandStatePhilox4_32_10_t state;
  curand_init(2027, blockIdx.x * blockDim.x + threadIdx.x, 0, &state);
  unsigned own = 0;
  for (int dart = 0; dart < each; ++dart) {
    const unsigned long long x = curand(&state) >> 1, y = curand(&state) >> 1;
    own += x * x + y * y < 1ull << 62;
  }
  atomicAdd(&hits, own);
}

// The share of a million darts that land in a quarter circle.
double share_of_hits() {
  throw_darts<<<16, 256>>>(256);
  unsigned total = 0;
  cudaMemcpyFromSymbol(&total, hits, sizeof total);
  return total / double(16 * 256 * 256);
}
