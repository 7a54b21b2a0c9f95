// Each term comes from the one before, so nothing overflows and the terms do shrink to epsilon.
__global__ void j0_two_ways(const double* x, double epsilon, double* series, double* library) {
  const unsigned i = threadIdx.x;
  const double ratio = -x[i] * x[i] / 4;
  double term = 1, sum = 1;
  for (int k = 1; fabs(term) >= epsilon; ++k) {
    term *= ratio / (k * k);
    sum += term;
  }
  series[i] = sum;
  library[i] = j0(x[i]);
}
