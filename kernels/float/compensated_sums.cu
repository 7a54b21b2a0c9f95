// Every error term here is zero in real numbers, so any reassociation erases it; so does fusing an
// intrinsic that promises its own rounding.
#include "../float/rows.cuh"

__device__ float unfused_product(float a, float b) { return __fmul_rn(a, b); }
__device__ double unfused_product(double a, double b) { return __dmul_rn(a, b); }

template <class T>
__global__ void compensated_sums(const T* terms, int count, T* out) {
  const T* own = terms + column() * count;
  T kahan = 0, lost = 0, dot = 0, dot_error = 0;
  for (int k = 0; k < count; ++k) {
    const T corrected = own[k] - lost, next = kahan + corrected;
    lost = (next - kahan) - corrected;
    kahan = next;

    // Ogita, Rump and Oishi's Dot2: an exact product, then Knuth's exact sum.
    const T product = unfused_product(own[k], terms[k]), sum = dot + product, part = sum - dot;
    dot_error += fma(own[k], terms[k], -product) + ((dot - (sum - part)) + (product - part));
    dot = sum;
  }
  store_rows(out, kahan, lost, dot, dot_error);
}
