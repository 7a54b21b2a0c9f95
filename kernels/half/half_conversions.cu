// A double or an integer must be rounded to half once, not by way of float, and two conversions
// that merge into one packed cvt must keep their order.
#include <cuda_fp16.h>

#include "../float/rows.cuh"

__global__ void half_conversions(const __half* hs, const float* xs, const int* ns, __half* halves,
                                 float* floats, long long* integers) {
  const __half h = hs[column()];
  const float x = xs[column()];
  const int n = ns[column()];
  // Often a tie. The nudge breaks it, but is too small for a float to hold.
  const float tie = __half2float(h) * 1.5f;
  const double nudged = tie * (1 + 0x1p-40);
  const __half2 pair = __floats2half2_rn(x, tie), other = __float22half2_rn(make_float2(-tie, -x));
  const __half2 lows = __lows2half2(pair, other), highs = __highs2half2(pair, other);
  store_rows(halves, EACH_ROUNDING(__float2half, x), EACH_ROUNDING(__float2half, tie),
             EACH_ROUNDING(__int2half, n), EACH_ROUNDING(__uint2half, unsigned(n)), __float2half(x),
             __double2half(nudged), __low2half(lows), __high2half(lows),
             __high2half(__float2half2_rn(x)), __short_as_half(short(n)),
             __ushort_as_half((unsigned short)(n >> 16)));
  const float2 both = __half22float2(highs);
  store_rows(floats, both.x, both.y, __low2float(__halves2half2(h, pair.x)),
             __high2float(__halves2half2(h, pair.y)), __high2float(__half2half2(h)));
  store_rows(integers, EACH_ROUNDING(__half2int, h), EACH_ROUNDING(__half2uint, h),
             __half_as_short(h), __half_as_ushort(h));
}
