// Selects become min and max, and chains of those are merged by reasoning about their bounds, which
// holds for only one signedness.
#include "rows.cuh"

__global__ void min_max_idioms(const int* xs, const int* ys, const int* zs, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<int> row(out);
  row(x < y ? x : y);
  row(unsigned(x) >= unsigned(y) ? x : y);
  row(y ^ ((x ^ y) & -(x < y)));
  row(x > 9 ? x : 10);
  row(min(min(x, y), z));
  row(umax(umax(x, y), z));
  row(max(min(x, y), min(max(x, y), z)));
  row(min(max(x, -32768), 32767));
  row(x < 0 ? 0 : x > 255 ? 255 : x);
  row(umin(max(x, -7), 65536));
  row(max(umin(x, 0x80000001), y));
  row(min(x, unsigned(y)) ^ max(unsigned(x), z));
  row(~max(~x, y));
  row(max(int(unsigned(x) + y), z));
  row(min(x, y) < z && max(x, y) >= z);
}
