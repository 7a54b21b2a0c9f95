// The power and the factorial both overflow, and their NaN quotient is never below epsilon.
__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void j0_runaway(float x, float epsilon, float* result) {
  // Even if nothing kills it, this kernel cannot wedge a card.
  const unsigned long long give_up = nanoseconds() + 20'000'000'000;
  float power = 1, factorial = 1, term = 1, sum = 1;
  for (float k = 1; !(fabsf(term) < epsilon) && nanoseconds() < give_up; ++k) {
    power *= -x * x / 4;
    factorial *= k;
    term = power / (factorial * factorial);
    sum += term;
  }
  *result = sum;
}
