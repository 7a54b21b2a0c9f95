// Reads the numbers of particles and steps from a file, and writes history.txt.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "sim.h"

int main(int argc, char** argv) {
  int count = 0, steps = 0;
  FILE* input = argc == 2 ? fopen(argv[1], "r") : nullptr;
  if (!input || fscanf(input, "%d %d", &count, &steps) != 2) {
    fputs("usage: sim INPUT\n", stderr);
    return 2;
  }
  Particle *start = new Particle[count], *particles = nullptr;
  for (int i = 0; i < count; ++i) {
    const float even = float(i) / count;
    start[i] = {even + 0.05f * sinf(6.2831853f * even), 0};
  }
  float *charge = nullptr, cells[kCells] = {};
  cudaMalloc(&particles, count * sizeof(Particle));
  cudaMalloc(&charge, sizeof cells);
  cudaMemcpy(particles, start, count * sizeof(Particle), cudaMemcpyHostToDevice);

  FILE* history = fopen("history.txt", "w");
  fputs("step energy imbalance refinement\n", history);
  for (int step = 0; step < steps; ++step) {
    deposit(particles, count, charge);
    push(particles, count, charge);
    cudaMemcpy(cells, charge, sizeof cells, cudaMemcpyDeviceToHost);
    // The imbalance would be zero in exact arithmetic, so it is nothing but noise.
    double energy = 0, imbalance = 0;
    for (float cell : cells) energy += (cell - 1.0) * (cell - 1.0), imbalance += cell - 1.0;
    fprintf(history, "%d %.9e %.9e %d\n", step, energy, imbalance, refinement(step));
  }
  fclose(history);
  printf("%d particles, %d steps\ntook %.6f s\n", count, steps, double(clock()) / CLOCKS_PER_SEC);
}
