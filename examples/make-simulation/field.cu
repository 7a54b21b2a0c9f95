#include "sim.h"

// Floats are added in whatever order the threads arrive, so no two runs round alike.
__global__ void deposit_kernel(const Particle* particles, int count, float* charge) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float at = particles[i].position * kCells, share = at - floorf(at);
  const float weight = float(kCells) / count;
  atomicAdd(&charge[int(at) % kCells], weight * (1 - share));
  atomicAdd(&charge[(int(at) + 1) % kCells], weight * share);
}

void deposit(const Particle* particles, int count, float* charge) {
  cudaMemset(charge, 0, kCells * sizeof(float));
  deposit_kernel<<<(count + 255) / 256, 256>>>(particles, count, charge);
}
