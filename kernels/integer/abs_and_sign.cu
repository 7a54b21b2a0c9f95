// Each of these is recognised as an absolute value or a sign. The rewrite may not assume that a
// magnitude is positive, since that of INT_MIN wraps.
#include "rows.cuh"

__device__ unsigned magnitude(int v) { return v < 0 ? 0u - v : v; }

__global__ void abs_and_sign(const int* xs, const int* ys, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i];
  Rows<int> row(out);
  row(magnitude(x));
  row((unsigned(x) ^ (x >> 31)) - (x >> 31));
  row(x > 0 ? 0u - x : x);
  row(int(magnitude(x)) < 0);
  row(magnitude(x) < magnitude(y));
  row(magnitude(x) >> 1);
  row(magnitude(unsigned(x) - y));
  row(x > y ? unsigned(x) - y : unsigned(y) - x);
  row(abs(x | 1) - abs(y >> 1));
  row(llabs(static_cast<long long>(x) + y) >> 1);
  row((x > y) - (x < y));
  row(y < 0 ? 0u - magnitude(x) : magnitude(x));
  row((x ^ y) < 0 ? ~unsigned(x) + 1 : y);
  row(int(0u - x) < int(0u - y));
  row(int(0u - x) >> 31);
}
