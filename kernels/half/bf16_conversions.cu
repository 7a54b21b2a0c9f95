// bfloat16 is the top of a float, so rounding is easily mistaken for a shift; and a double or an
// integer must be rounded once, not by way of float.
#include <cuda_bf16.h>

#include "../float/rows.cuh"

__global__ void bf16_conversions(const __nv_bfloat16* hs, const float* xs, const int* ns,
                                 __nv_bfloat16* halves, float* floats, long long* integers) {
  const __nv_bfloat16 h = hs[column()];
  const float x = xs[column()];
  const int n = ns[column()];
  // Often a tie. The nudge breaks it, but is too small for a float to hold.
  const float tie = __bfloat162float(h) * 1.5f;
  const double nudged = tie * (1 + 0x1p-40);
  const __nv_bfloat162 pair = __floats2bfloat162_rn(x, tie),
                       other = __float22bfloat162_rn(make_float2(-tie, -x));
  const __nv_bfloat162 lows = __lows2bfloat162(pair, other), highs = __highs2bfloat162(pair, other);
  store_rows(halves, EACH_ROUNDING(__float2bfloat16, x), EACH_ROUNDING(__float2bfloat16, tie),
             EACH_ROUNDING(__int2bfloat16, n), EACH_ROUNDING(__uint2bfloat16, unsigned(n)),
             __float2bfloat16(x), __double2bfloat16(nudged), __low2bfloat16(lows),
             __high2bfloat16(lows), __high2bfloat16(__float2bfloat162_rn(x)),
             __short_as_bfloat16(short(n)), __ushort_as_bfloat16((unsigned short)(n >> 16)));
  const float2 both = __bfloat1622float2(highs);
  store_rows(floats, both.x, both.y, __low2float(__halves2bfloat162(h, pair.x)),
             __high2float(__halves2bfloat162(h, pair.y)), __high2float(__bfloat162bfloat162(h)));
  store_rows(integers, EACH_ROUNDING(__bfloat162int, h), EACH_ROUNDING(__bfloat162uint, h),
             __bfloat16_as_short(h), __bfloat16_as_ushort(h));
}
