// A counter that every running lane agrees on may live in one register for the whole warp. That
// stops being right once lanes leave on different turns, or only some of them advance it.
#include "../integer/rows.cuh"

__device__ unsigned read_after_exit(const unsigned* table, unsigned key, int limit) {
  int turn = 0;
#pragma unroll 1
  while (turn < limit && (table[turn] ^ key) % 8 != 0) ++turn;
  return table[turn] + turn;
}

__device__ unsigned scaled_after_exit(unsigned key, unsigned step) {
  unsigned shared_by_all = blockIdx.x;
#pragma unroll 1
  do {
    shared_by_all = shared_by_all * 5 + step;
    key >>= 3;
  } while (key != 0);
  return shared_by_all;
}

__device__ unsigned advanced_by_some(const unsigned* table, unsigned key, int limit) {
  unsigned cursor = 0, sum = 0;
  for (int turn = 0; turn < limit; ++turn) {
    if (key >> turn & 1) sum ^= table[cursor++];
  }
  return sum + cursor;
}

__device__ unsigned inner_loop_for_some(const unsigned* table, unsigned key, int limit) {
  unsigned total = 0, hash = 0;
#pragma unroll 1
  for (int outer = 0; outer < limit; outer += 3) {
    if (key >> outer & 1) continue;
#pragma unroll 1
    for (int inner = 0; inner <= outer; inner += 2) {
      hash = hash * 3 + table[++total];
      if ((hash ^ key) % 4 == 0) break;
    }
  }
  return hash + total;
}

__global__ void uniform_counters(const unsigned* keys, const unsigned* table, unsigned* out) {
  const unsigned& key = keys[thread_index()];
  const int limit = 3 * blockIdx.x - 1;
  Rows<unsigned> row(out);
  row(read_after_exit(table, key, limit));
  row(scaled_after_exit(key, limit));
  row(advanced_by_some(table, key, limit));
  row(inner_loop_for_some(table, key, limit));
}
