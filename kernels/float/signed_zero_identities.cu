// Each row is an identity of real numbers, or nearly one, that -0, infinity or NaN breaks.
#include "../float/rows.cuh"

template <class T>
__global__ void signed_zero_identities(const double* values, T* out) {
  const T x = T(values[threadIdx.x]), y = T(values[blockIdx.x]), zero = 0;
  store_rows(out, x + zero, x - zero, zero - x, -zero - x, x * zero, x - x, -(x - y), y - x, -x - y,
             -(x + y), x + y - y, -x * -y, x * -1, -fabs(x), fabs(x) * fabs(y), x < 0 ? -x : x,
             x == 0 ? zero : x, x == y ? x : y, fma(x, y, zero), fma(x, y, -zero), -fma(x, T(1), y),
             fma(x, zero, y), copysign(x, isnan(y) ? 1 : y), floor(x), ceil(x), trunc(x), rint(x),
             round(x));
}
