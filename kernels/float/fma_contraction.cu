// Fusing has to move each sign to the right operand, and -fmad=false must stop it in both the front
// end and ptxas.
#include "../float/rows.cuh"

template <class T>
__global__ void fma_contraction(const T* xs, const T* ys, const T* zs, T* out) {
  const T x = xs[column()], y = ys[column()], z = zs[column()];
  store_rows(out, x * y + z, x * z - y, x - y * z, -(x * x) - z, y * y - z * z,
             (x * T(0.3) + y) * z + T(0.7), x + T(0.1) * (y - x));
}
