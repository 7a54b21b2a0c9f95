// Arithmetic that C++ promotes to int is narrowed to 16 bits and then widened again for 32-bit
// registers. Each step must keep track of what the upper bits hold.
#include <stdint.h>

#include "rows.cuh"

__global__ void narrow_arithmetic(const int16_t* xs, const uint16_t* ys, const int8_t* as,
                                  const uint8_t* bs, int* out) {
  const unsigned i = thread_index();
  const int16_t& x = xs[i];
  const uint16_t& y = ys[i];
  const int8_t& a = as[i];
  const uint8_t& b = bs[i];
  Rows<int> row(out);
  row(int16_t(x + y) >> 2);
  row(uint16_t(x - y) >> 2);
  row(int16_t(x * y) < x);
  row(x * int16_t(y));
  row(unsigned(uint16_t(x)) * y >> 16);
  row(x < y);
  row(uint16_t(x + y) < y ? 0xffff : uint16_t(x + y));
  row(int16_t(min(max(x + int16_t(y), -32768), 32767)));
  row(int16_t(y << (b & 15)) >> (a & 15));
  row(int8_t(a + b) >> 1);
  row(int8_t(a * b) > a);
  row(uint8_t(b > uint8_t(a) ? b - a : 0));
  row(uint8_t((uint8_t(a) + b + 1) >> 1));
  row(uint16_t(a) ^ int8_t(y >> 8));
  row(int8_t(a / (int8_t(b) | 1)));
  row(int16_t(x % (b + 1)));
}
