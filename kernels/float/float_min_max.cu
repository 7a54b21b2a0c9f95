// min and max pass over NaN, while a comparison and a select keep one particular operand, so
// neither may become the other, and not every clamp to [0, 1] may become a saturation. The clamp
// that ptxas gets wrong is in clamp_drops_nan.
#include "../float/rows.cuh"

template <class T>
__global__ void float_min_max(const T* xs, const T* ys, const T* zs, T* called, T* selected) {
  const T x = xs[column()], y = ys[column()], z = zs[column()], zero = 0, one = 1;
  store_rows(called, min(x, y), max(x, y), fmin(fmin(x, -y), z), fmax(fmax(-x, y), fabs(z)),
             -fmax(-x, -z), fmax(fmin(x, y), x), fmin(fmax(x, zero), one), min(x, 0.5),
             min(y, 0.5f), max(x, -0.5), max(y, -0.5f), fminf(float(x), 2), fmaxf(float(y), 2),
             __saturatef(float(x)));
  store_rows(selected, x < y ? x : y, x <= y ? x : y, x > y ? x : y, !(x < y) ? x : y,
             x > zero ? x : zero, x < zero ? zero : x, x < zero ? zero : (x > one ? one : x));
}
