// 128-bit integers become carry chains, shifts across four registers and calls to a division
// routine.
#include "rows.cuh"

using U64 = unsigned long long;
using U128 = unsigned __int128;

__device__ U128 join(U64 high, U64 low) { return U128(high) << 64 | low; }

__global__ void int128_arithmetic(const U64* xs, const U64* ys, const U64* zs, U64* out) {
  const unsigned i = thread_index();
  const U64 &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<U64> row(out);
  const auto two_rows = [&](U128 v) { row(v >> 64), row(v); };
  two_rows(join(x, y) + join(y, z));
  two_rows(join(x, y) - join(z, x));
  two_rows(0 - join(x, y));
  two_rows(join(x, y) * join(y, z));
  two_rows(__int128(static_cast<long long>(x)) * static_cast<long long>(y) + z);
  two_rows(join(x, y) << (z & 127));
  two_rows(join(x, y) >> (z & 127));
  two_rows(__int128(join(x, y)) >> (z & 127));
  two_rows(join(x, y) / (join(z, x) >> i % 127 | 1));
  row((__int128(join(x, z)) < __int128(join(y, x))) + 2 * (join(x, y) <= join(y, z)));
}
