// Arithmetic on widened floats may be done in float only where that rounds alike: one operation
// may, but not two, nor one with a constant that no float holds.
#include "../float/rows.cuh"

__global__ void double_narrowing(const float* as, const float* bs, const double* xs, float* narrow,
                                 double* wide) {
  const double a = as[column()], b = bs[column()], x = xs[column()];
  // The product of two floats is exact, so fusing it changes nothing. It is often a tie.
  store_rows(narrow, EACH_ROUNDING(__double2float, x), EACH_ROUNDING(__double2float, (a * b)),
             a + b, a / b, sqrt(a), a * b + a, a + b - a, a * 0.1, a + 0.1, a + x, float(-fabs(x)));
  store_rows(wide, float(x), a * b, x - float(x), a < 0.1 ? a : b, float(x) == x);
}
