// Shifts and masks that move whole bytes become permutes, and permutes of permutes are composed. A
// selector's fourth bit, which __byte_perm ignores, makes the instruction copy a sign.
#include <stdint.h>

#include "../integer/rows.cuh"

__device__ unsigned swap_bytes(unsigned v) {
  return v << 24 | (v & 0xff00) << 8 | (v >> 8 & 0xff00) | v >> 24;
}

__global__ void byte_permutes(const unsigned* xs, const unsigned* ys, const unsigned* zs,
                              unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<unsigned> row(out);
  row(__byte_perm(x, y, z));
  row(__byte_perm(x, y, 0x5140));
  row(__byte_perm(x, y, 0x3210 + 0x1111 * (z & 3)));
  row(__byte_perm(__byte_perm(x, y, 0x6341), z, 0x2705));
  row(__byte_perm(x, 0x80ff017f, 0x7564) + y);
  row(int(__byte_perm(x, y, 0x0426)) >> 4);
  row(swap_bytes(x));
  row(swap_bytes(swap_bytes(x) + y));
  row((x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff));
  row(x << 16 | y >> 16);
  row((x & 0xff) | (y & 0xff) << 8 | (z & 0xff) << 16 | (x & 0xff000000));
  row(uint16_t(int8_t(x >> 8)) | unsigned(int8_t(y >> 16)) << 16);
  row(int8_t(x >> 8 * (z & 3)));
  row(uint8_t(x >> 16) * 0x01010101u);
}
