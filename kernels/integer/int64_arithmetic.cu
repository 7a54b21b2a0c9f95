// A 64-bit operation is split into 32-bit halves, of which only the upper one has a sign.
#include "rows.cuh"

using U64 = unsigned long long;

__global__ void int64_arithmetic(const long long* xs, const long long* ys, long long* out) {
  const unsigned i = thread_index();
  const long long &x = xs[i], &y = ys[i];
  Rows<long long> row(out);
  row(U64(x) - y + 0xffffffff);
  row(U64(x) + int(y));
  row(U64(x) - unsigned(y));
  row(U64(x) * y + x);
  row(U64(x) * int(y));
  row(__mul64hi(x, y));
  row(__umul64hi(x, y));
  row((x < y) + 2 * (U64(x) <= U64(y)) + 4 * (x > 0xffffffffll) + 8 * (y == int(y)));
  row(llmin(x, y) ^ ullmax(x, y) >> 1);
  row(ullmin(llmax(x, -0x80000000ll), y));
  row(min(long(x), 0x80000000l) ^ max(U64(x), y));
  row(x < 0 ? 0 - U64(x) : x);
  row(U64(x) / (U64(y) | 1));
  row(y == 0 || y == -1 ? y : x % y);
}
