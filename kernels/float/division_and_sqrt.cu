// ptxas expands each of these into an estimate, its refinement and a slow path for the edges. Only
// a division by a power of two may become a multiplication.
#include "../float/rows.cuh"

__global__ void division_and_sqrt(const float* as, const float* bs, const double* xs,
                                  const double* ys, float* floats, double* doubles) {
  const float a = as[column()], b = bs[column()];
  store_rows(floats, EACH_ROUNDING(__fdiv, a, b), EACH_ROUNDING(__frcp, b),
             EACH_ROUNDING(__fsqrt, a), -a / b, a / 3, a / 0x1p127f, a * (1 / b), a / a,
             sqrtf(a * a));
  const double x = xs[column()], y = ys[column()];
  store_rows(doubles, EACH_ROUNDING(__ddiv, x, y), EACH_ROUNDING(__drcp, y),
             EACH_ROUNDING(__dsqrt, x), -x / y, x / 3, x / 0x1p1023, x * (1 / y), x / x,
             sqrt(x * x));
}
