// Masks, extensions and comparisons are dropped or merged where bits or bounds are known. Each of
// these is just short of what such a proof needs, or just meets it.
#include <stdint.h>

#include "rows.cuh"

__global__ void known_bits_and_ranges(const unsigned* xs, const unsigned* ys, unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i];
  Rows<unsigned> row(out);
  row(((x & 0xff) + (y & 0xff)) & 0xff);
  row((x << 4) + (y & 0x1f));
  row(((x & 0xffff) - (y & 0xffff)) >> 16);
  row(int((x >> 1) + (y >> 1)) >> 30);
  row(int((x >> 16) * (y >> 16)) / 4);
  row((x << 3) * (y << 2) & 0x3f);
  row(int16_t((int(x) >> 16) + (y & 1)));
  row((x | 0x80000000) > y);
  row(int(x | 0x80000000) > int(y));
  row((x & 0xfffffff0) <= 0x7fff);
  row(int(x) >= -7 && int(x) <= 32);
  row(x - 2 < 30 || x == 33);
  row(x + 0x80000000 < y + 0x80000000);
  row(int(x + 2) > int(x));
  row(int(x) < 33 && int(x) > int(y) ? x % 32 : y);
  row((__popc(x) + __clz(y)) >> 5);
  row(uint8_t(threadIdx.x + 1) + (threadIdx.x - 1) / 256);
  row(int(threadIdx.x - (x & 0xff)) % 8);
}
