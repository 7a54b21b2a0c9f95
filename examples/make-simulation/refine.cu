#include "sim.h"

__device__ int wanted[3][kCells], levels[kCells];

// A cell is refined as far as the keenest of three criteria wants.
__global__ void refine_kernel() {
  const int cell = threadIdx.x;
  const int x = wanted[0][cell], y = wanted[1][cell], z = wanted[2][cell];
  levels[cell] = max(max(x, y), z);
}

int refinement(int step) {
  int criteria[3][kCells], result[kCells], total = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    // The first follows a front, which enters the ring at step 12.
    criteria[0][cell] = cell < step - 11 ? 5 : 0;
    criteria[1][cell] = cell % 3;
    criteria[2][cell] = cell % 2;
  }
  cudaMemcpyToSymbol(wanted, criteria, sizeof criteria);
  refine_kernel<<<1, kCells>>>();
  cudaMemcpyFromSymbol(result, levels, sizeof result);
  for (int level : result) total += level;
  return total;
}
