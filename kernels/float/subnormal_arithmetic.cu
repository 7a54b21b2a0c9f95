// Scaling by powers of two is exact only until it underflows, so two scalings may not be merged;
// and no instruction may flush a subnormal unless it was asked to.
#include "../float/rows.cuh"

template <class T>
__global__ void subnormal_arithmetic(const T* xs, const T* ys, T* out) {
  constexpr T kLeastNormal = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
  const T x = xs[column()], y = ys[column()];
  // fma keeps this product out of the sums below, which could otherwise absorb it unrounded.
  const T tiny = fma(x, kLeastNormal, T(0));
  store_rows(out, tiny, tiny + y, tiny - kLeastNormal, tiny * y, tiny / y, sqrt(fabs(tiny)),
             x * kLeastNormal * (1 / kLeastNormal), tiny * T(0.5) * T(0.5), tiny / 8,
             fma(tiny, y, tiny), ceil(tiny), floor(tiny), fmax(fabs(tiny), fabs(y)), tiny == 0,
             tiny < y, fabs(tiny) < kLeastNormal, double(tiny) * 0x1p100);
}
