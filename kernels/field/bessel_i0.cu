// Horner's rule is a chain of multiplies and adds, so contraction changes the rounding of each
// step.
constexpr int kDegree = 24;

// The coefficient 1 / (k!)^2 of (x^2 / 4)^k. Up to x = 8, later terms are below half an ULP.
__host__ __device__ constexpr double coefficient(int k) {
  double factorial = 1;
  for (int factor = 2; factor <= k; ++factor) factorial *= factor;
  return 1 / (factorial * factorial);
}

template <int K>
__device__ double horner(double t) {
  constexpr double own = coefficient(K);
  if constexpr (K == kDegree) {
    return own;
  } else {
    return horner<K + 1>(t) * t + own;
  }
}

__global__ void i0_two_ways(const double* x, double* polynomial, double* library) {
  const unsigned i = threadIdx.x;
  polynomial[i] = horner<0>(x[i] * x[i] / 4);
  library[i] = cyl_bessel_i0(x[i]);
}
