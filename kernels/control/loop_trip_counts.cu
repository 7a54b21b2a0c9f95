// Loops are replaced by closed forms or given new counters, from a trip count that must allow for
// no trips, a stride that overshoots and a counter that wraps.
#include <stdint.h>

#include "../integer/rows.cuh"

__device__ unsigned sum_of_squares(unsigned first, unsigned count) {
  unsigned sum = 0;
  for (unsigned k = first; k != first + count; ++k) sum += k * k;
  return sum;
}

__device__ int first_past(int k, int last) {
  while (k <= last) k += 3;
  return k;
}

__device__ unsigned count_down(unsigned seed, int from) {
  for (int k = from; k > -4; k -= 5) seed = seed * 3 + k;
  return seed;
}

__device__ unsigned wrap_byte(uint8_t first, unsigned count) {
  const uint8_t end = first + 7 * count;
  unsigned sum = 0;
  for (uint8_t k = first; k != end; k += 7) sum += k;
  return sum;
}

__device__ uint64_t widen_wrapping(unsigned first, unsigned count) {
  uint64_t sum = 0;
  for (unsigned k = 0; k < count; ++k) sum += first + k;
  return sum;
}

__device__ unsigned at_least_once(unsigned seed, unsigned count) {
  unsigned k = 0, before;
  do {
    before = seed, seed += k;
  } while (++k < count);
  return before + k;
}

__global__ void loop_trip_counts(const int* xs, uint64_t* out) {
  const unsigned i = thread_index(), count = i % 23;
  const int& x = xs[i];
  Rows<uint64_t> row(out);
  row(sum_of_squares(x, count));
  row(first_past(x >> 1, (x >> 1) + int(count) - 4));
  row(count_down(x, int(count) * 9 - 13));
  row(wrap_byte(x, count));
  row(widen_wrapping(x, count));
  row(at_least_once(x, count));
}
