#include "sim.h"

__global__ void push_kernel(Particle* particles, int count, const float* charge) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Particle& particle = particles[i];
  const int cell = int(particle.position * kCells) % kCells;
  particle.velocity += 0.002f * (charge[cell] - charge[(cell + 1) % kCells]);
  particle.position += particle.velocity;
  particle.position -= floorf(particle.position);
}

void push(Particle* particles, int count, const float* charge) {
  push_kernel<<<(count + 255) / 256, 256>>>(particles, count, charge);
}
