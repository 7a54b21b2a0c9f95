__device__ unsigned long long total;

__host__ __device__ unsigned long long square(unsigned n) { return 1ull * n * n; }

__global__ void add_squares() { atomicAdd(&total, square(threadIdx.x + 1)); }

extern "C" unsigned long long square_on_host(unsigned n) { return square(n); }

// The sum of the squares from 1 to n, which is at most 1024.
extern "C" unsigned long long sum_of_squares(unsigned n) {
  unsigned long long sum = 0;
  cudaMemcpyToSymbol(total, &sum, sizeof sum);
  add_squares<<<1, n>>>();
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  return sum;
}
