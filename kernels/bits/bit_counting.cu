// Counts are built from one another and from 32-bit halves, and a guard for zero is dropped where
// the instruction is thought to give the same answer.
#include "../integer/rows.cuh"

using U64 = unsigned long long;

__device__ int count_by_clearing(unsigned v) {
  int count = 0;
  for (; v != 0; v &= v - 1) ++count;
  return count;
}

__device__ int length_by_shifting(unsigned v) {
  int length = 0;
  for (; v != 0; v >>= 1) ++length;
  return length;
}

__global__ void bit_counting(const unsigned* xs, const U64* ws, int* out) {
  const unsigned i = thread_index();
  const unsigned& x = xs[i];
  const U64& w = ws[i];
  Rows<int> row(out);
  row(__clz(x));
  row(31 - __clz(x));
  row(x != 0 ? __clz(x) : 31);
  row(__clz(x & 0xffff) - 16);
  row(__ffs(x << i / 32 % 32));
  row(__clz(__brev(x)));
  row(__popc(~x & (x - 1)));
  row(__popc(x) == 1);
  row(__brev(x) >> 5);
  row(count_by_clearing(x));
  row(length_by_shifting(x));
  row(__clzll(w));
  row(__ffsll(w << i / 8 % 64));
  row(__popcll(w));
  row(__brevll(w));
  row(__brevll(w) >> 32);
}
