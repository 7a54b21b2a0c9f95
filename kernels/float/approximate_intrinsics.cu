// Each fast intrinsic is one hardware estimate between scalings by constants, which the optimisers
// fold into their neighbours.
#include "../float/rows.cuh"

__global__ void fast_intrinsics(const float* xs, const float* ys, float* sines_and_logs,
                                float* tangents, float* powers, float* quotients) {
  const float x = xs[column()], y = ys[column()];
  float sine, cosine;
  __sincosf(x, &sine, &cosine);
  store_rows(sines_and_logs, __sinf(y), __cosf(y), sine, cosine, __logf(x), __log2f(x),
             __log10f(x));
  store_rows(tangents, __tanf(x / 2));
  store_rows(powers, __expf(y), __exp10f(y), __powf(x, y));
  store_rows(quotients, __fdividef(y, x), fdividef(x, y), rsqrtf(y), __frsqrt_rn(x));
}

template <class T>
__global__ void beyond_libm(const T* ys, T* out) {
  const T y = ys[column()];
  store_rows(out, rsqrt(y), rcbrt(y), sinpi(y), cospi(y), exp10(y));
}
