// Loops with several exits or entries are restructured so that a warp can meet again afterwards,
// and each way out must keep its own values.
#include "../integer/rows.cuh"

__device__ unsigned three_ways_out(const unsigned* in) {
  unsigned hash = 1;
  for (int outer = 0; outer < 4; ++outer) {
    for (int inner = 0; inner < 4; ++inner) {
      const unsigned v = in[4 * outer + inner];
      if (v % 16 < 3) continue;
      if (v % 16 == 3) break;
      if (v % 16 == 4) goto done;
      if (v % 16 == 5) return hash - inner;
      hash = hash * 33 + v;
    }
    hash ^= hash >> 7;
  }
  hash += 1000;
done:
  return hash * 3;
}

__device__ unsigned two_ways_in(unsigned v, int turns) {
  if (v & 16) goto second_half;
  while (--turns > 0) {
    v = v * 5 + 1;
    if (v % 8 == 0) break;
  second_half:
    v ^= v >> 3;
  }
  return v + turns;
}

struct CountsExit {
  unsigned& count;
  __device__ ~CountsExit() { count = count * 3 + 1; }
};

__device__ unsigned with_cleanup(const unsigned* in, unsigned& count) {
  for (int k = 0; k < 5; ++k) {
    const CountsExit guard{count};
    if (in[k] & 1) continue;
    if (in[k] & 2) return count + k;
    count += in[k];
  }
  return ~count;
}

__global__ void early_exits(const unsigned* in, unsigned* out) {
  const unsigned i = thread_index();
  Rows<unsigned> row(out);
  row(three_ways_out(in + i));
  row(two_ways_in(in[i], i % 11));
  unsigned count = i;
  row(with_cleanup(in + i, count));
  row(count);
  for (int k = 0; k < 4; ++k) {
    if (in[i + k] % 4 == 0) return row(count + k);
    count ^= in[i + k];
  }
  row(count);
}
