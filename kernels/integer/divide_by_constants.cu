// Division by a constant becomes a multiply and shifts, with a correction that depends on the
// divisor, the width and the sign. A wrong one shows only near the type's ends or at a multiple.
#include <limits.h>
#include <stdint.h>

#include "rows.cuh"

__global__ void divide_by_constants(const int* xs, const long long* ws, long long* out) {
  const unsigned i = thread_index();
  const int& x = xs[i];
  const long long& w = ws[i];
  Rows<long long> row(out);
  row(x / 3);
  row(x / -7);
  row(x % 10);
  row(x / 16);
  row(x % 16);
  row(x / INT_MIN);
  row(x % INT_MAX);
  row(x % 6 == 0);
  row(x / 5 / 3);
  row(unsigned(x) / 7);
  row(unsigned(x) / 14);
  row(unsigned(x) % 641);
  row(unsigned(x) % 0x80000001);
  row(unsigned(x) % 10 == 3);
  row(int16_t(x) / 7);
  row(uint16_t(x) % 1000);
  row(int8_t(x) % -3);
  row(uint8_t(x) * uint8_t(w) / 255);
  row(w / 1000000007);
  row(w % -15);
  row(w / (1ll << 32));
  row(uint64_t(w) / 7);
  row(uint64_t(w) % 0xffffffff00000001);
}
