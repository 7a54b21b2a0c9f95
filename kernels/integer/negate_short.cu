// The GPU has no 16-bit registers, so the negation of -32768 must be wrapped back to -32768 before
// it is widened or compared.
#include <stdint.h>

#include "rows.cuh"

__device__ short negated(short v) { return -v; }
__device__ short magnitude(short v) { return v < 0 ? negated(v) : v; }

__global__ void negate_short(const short* xs, const short* ys, int* out) {
  const unsigned i = thread_index();
  const short &x = xs[i], &y = ys[i];
  Rows<int> row(out);
  row(negated(x));
  row(negated(x) > y);
  row(negated(x) >> 3);
  row(negated(x) * y);
  row(max(negated(x), y));
  row(magnitude(x));
  row(magnitude(x) < magnitude(y));
  row(uint16_t(magnitude(x)) < uint16_t(magnitude(y)));
  row(int8_t(-int8_t(x)));
}
