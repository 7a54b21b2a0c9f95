// Charged particles on a ring of cells.
#pragma once

constexpr int kCells = 64;

struct Particle {
  float position, velocity;
};

// Adds each particle's charge to its two nearest cells.
void deposit(const Particle* particles, int count, float* charge);
// Moves the particles down the gradient of the charge.
void push(Particle* particles, int count, const float* charge);
// Gives the number of cells that the mesh would refine at a step, weighted by level.
int refinement(int step);
