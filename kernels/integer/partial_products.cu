// Multiplies are narrowed, widened, fused with adds and turned into shifts, by what is known of
// their operands' widths and signs.
#include "rows.cuh"

__global__ void partial_products(const int* xs, const int* ys, const int* zs, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<int> row(out);
  row(__mulhi(x, y));
  row(__umulhi(x, y) + z);
  row(__mulhi(x, 1 << 16));
  row(__mulhi(x, -1) ^ __umulhi(y, ~0u));
  row(__mul24(x, y) + unsigned(z));
  row(__umul24(x, y));
  row((static_cast<long long>(x) * y + z) >> 31);
  row(static_cast<long long>(x) * unsigned(y) >> 32);
  row(unsigned(x) * -7u + unsigned(y) * 0x10001);
  row(z - unsigned(x) * y);
  row(__sad(x, y, z));
  row(__usad(x, y, z));
  row(__hadd(x, y));
  row(__rhadd(x, y));
  row(__uhadd(x, y));
  row(__urhadd(x, y));
}
