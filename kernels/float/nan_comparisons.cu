// Negating, swapping or merging comparisons must keep track of which are true for NaN. The
// comparison that ptxas gets wrong is in abs_compare_drops_nan.
#include "../float/rows.cuh"

template <class T>
__global__ void nan_comparisons(const double* values, bool* out) {
  const T x = T(values[threadIdx.x]), y = T(values[blockIdx.x]);
  store_rows(out, x == y, x != y, (x < y), x <= y, (x > y), x >= y, !(x < y), !(x <= y), !(x > y),
             !(x >= y), (x < y) || (x > y), !(x < y) && !(x > y), (x < y) || x >= y,
             x != x || y != y, x == x, -x < -y, x - y == 0, fabs(x) <= y, (x > 0) && !(y >= 1),
             (x < 1) != (y < 1), !(x < -1) && !(x > 1), isnan(x), isinf(x), isfinite(x),
             !isnan(x) && signbit(x));
}
