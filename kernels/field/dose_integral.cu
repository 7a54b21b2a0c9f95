// The report blamed __expf for a 14% gap from the CPU. Running both forms side by side clears it.
template <bool Intrinsic>
__global__ void dose(const float* a, float radius, float step, int steps, float* result) {
  float sum = 0;
  for (int i = 0; i < steps; ++i, radius += step) {
    const float r = radius;
    const float fit = a[0] / (r * r) + a[1] / r + a[2] + a[3] * r + a[4] * r * r + a[5] * r * r * r;
    sum += fit * (Intrinsic ? __expf(-a[6] * r) : expf(-a[6] * r)) * step;
  }
  *result = sum;
}
