// Tests for overflow are rewritten to use carries and saturating operations, and each is one
// comparison away from a different test.
#include <limits.h>

#include "rows.cuh"

__device__ int saturated(long long v) { return v < INT_MIN ? INT_MIN : v > INT_MAX ? INT_MAX : v; }

__global__ void overflow_checks(const unsigned* xs, const unsigned* ys, const unsigned* zs,
                                unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i], &z = zs[i];
  const auto wide = [](int v) -> long long { return v; };
  Rows<unsigned> row(out);
  row(z + (x + y < x));
  row(z + (x + y <= x));
  row(z - (x < y));
  row((x + y < x) + (x + y + z < z));
  row((0ull + x + y + z) >> 32);
  row(x > ~y ? UINT_MAX : x + y);
  row(x > y ? x - y : 0);
  row(int((x + y ^ x) & (x + y ^ y)) < 0);
  row(wide(x) - wide(y) != int(x - y));
  row(saturated(wide(x) + wide(y)));
  row(saturated(wide(x) - wide(y)) + y);
  row(x != 0 && x * y / x != y);
  row(wide(x) * wide(y) != int(x * y));
}
