// Any logic of three inputs becomes one instruction with a truth table, which has to be rebuilt
// whenever an operand is inverted, swapped, repeated or constant.
#include "../integer/rows.cuh"

__global__ void three_input_logic(const unsigned* xs, const unsigned* ys, const unsigned* zs,
                                  unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<unsigned> row(out);
  row((x & y) | (~x & z));
  row((x & y) ^ (x & z) ^ (y & z));
  row(y ^ (x | ~z));
  row(~(x | y) | (x & ~z));
  row(((x ^ y) & 0x0ff0f00f) ^ ~y);
  row(((x | 0x00ffff00) ^ (y & 0x0f0f0f0f)) & ~z);
  row((x & ~(y >> 3)) ^ (z | x << 1) ^ ~y);
  row((x ^ y) + 2 * (x & z));
  row((x | y) - (x & ~z));
  row(~x + (y & -y));
  row(((x & 4) != 0) ^ (y < z) ? x : ~z);
  row((x < y) == (y < z) || !(x & z & 1));
}
