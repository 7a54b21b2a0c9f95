// Masks on a float's bits are rewritten as abs, neg and copysign, and a double's words are split
// and joined by moves that the optimisers try to cancel.
#include "../float/rows.cuh"

__global__ void float_bit_casts(const float* xs, const double* ys, float* floats, double* doubles,
                                long long* integers) {
  const float x = xs[column()];
  const double y = ys[column()];
  const unsigned word = __float_as_uint(x), sign = 0x80000000;
  const int high = __double2hiint(y), low = __double2loint(y);
  const long long both = __double_as_longlong(y);
  store_rows(floats, __uint_as_float(word ^ sign), __uint_as_float(word & ~sign),
             __uint_as_float(word | sign), __uint_as_float((word & ~sign) | (high & sign)),
             __uint_as_float(word + 1), __uint_as_float((word & 0x007fffff) | 0x3f800000),
             __int_as_float(high));
  store_rows(doubles, __hiloint2double(low, high), __hiloint2double(high ^ sign, low),
             __hiloint2double(high, 0), __hiloint2double(high + 0x100000u, low),
             __longlong_as_double(both + 1ull), __longlong_as_double(both & 0x7fffffffffffffff));
  const unsigned radix_sort_key = word ^ (__float_as_int(x) >> 31 | sign);
  store_rows(integers, radix_sort_key, int(word >> 23 & 0xff) - 127, __float_as_int(x) < 0,
             (word & ~sign) > 0x7f800000, (high >> 20 & 0x7ff) - 1023, low, both >> 31);
}
