// A rounding function and the cast after it merge into one cvt, which must keep the direction and
// the signedness.
#include "../float/rows.cuh"

// Ties and both kinds of quarter, which stay within the range of the integer's type.
template <class Float, class Integer>
__device__ Float three_quarters(Integer n) {
  return Float(n) * Float(0.75);
}

__global__ void float_to_int_rounding(const long long* in, long long* from_float,
                                      long long* from_double, long long* by_cast) {
  const long long n = in[column()];
  const unsigned long long u = n;
  store_rows(from_float, EACH_ROUNDING(__float2int, three_quarters<float>(int(n))),
             EACH_ROUNDING(__float2uint, three_quarters<float>(unsigned(n))),
             EACH_ROUNDING(__float2ll, three_quarters<float>(n)),
             EACH_ROUNDING(__float2ull, three_quarters<float>(u)));
  store_rows(from_double, EACH_ROUNDING(__double2int, three_quarters<double>(int(n))),
             EACH_ROUNDING(__double2uint, three_quarters<double>(unsigned(n))),
             EACH_ROUNDING(__double2ll, three_quarters<double>(n)),
             EACH_ROUNDING(__double2ull, three_quarters<double>(u)));
  const float x = three_quarters<float>(int(n));
  const double y = three_quarters<double>(n);
  store_rows(by_cast, int(x), int(floorf(x)), int(ceilf(-x)), int(rintf(x)), int(roundf(x)),
             unsigned(fabsf(x)), short(three_quarters<float>(short(n))),
             (unsigned char)three_quarters<float>((unsigned char)n), (long long)floor(-y),
             (long long)ceil(y), llrint(y), llround(y));
}
