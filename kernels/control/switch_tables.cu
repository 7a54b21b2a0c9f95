// A switch becomes a jump table, a table of values, a bit test or a tree of comparisons. Each
// rebases the selector and must still send holes and outliers to the default.
#include <limits.h>

#include "../integer/rows.cuh"

// clang-format off
__device__ unsigned dense(int op, unsigned v) {
  switch (op) {
    case -3: return v + 11;
    case -2: return v * v;
    case -1: v ^= 0x5a58; [[fallthrough]];
    case 0: return v >> 3;
    case 1: return __brev(v);
    case 2: v *= 9; [[fallthrough]];
    case 3: v -= 77; break;
    case 5: return v / 7;
    case 6: return __popc(v);
    case 7: return v << 9;
    case 8: return v | 0x1010;
    default: v = ~v;
  }
  return v * 5;
}

__device__ int values(signed char key) {
  switch (key) {
    case -2: return 31;
    case -1: return -28;
    case 0: return 127;
    case 1: return -128;
    case 2: return 6;
    case 4: return 90;
    default: return 1;
  }
}

__device__ bool is_listed(unsigned key) {
  switch (key) {
    case 1: case 3: case 7: case 10: case 31: case 32: return true;
    default: return false;
  }
}

__device__ unsigned sparse(long long key, unsigned v) {
  switch (key) {
    case LLONG_MIN: return v + 1;
    case -(1ll << 32): return v * 3;
    case -1: return v >> 1;
    case 0: return v ^ 0xff;
    case INT_MAX: return v - 9;
    case UINT_MAX: return v << 2;
    case 1ll << 32: return ~v;
    case LLONG_MAX: return v * v;
    default: return v;
  }
}
// clang-format on

__device__ unsigned interpret(unsigned program, unsigned v) {
  for (; program != 0; program >>= 4) v += dense(int(program & 15) - 5, v);
  return v;
}

__global__ void switch_tables(const int* keys, const long long* wide_keys, const unsigned* vs,
                              unsigned* out) {
  const unsigned i = thread_index();
  const int key = keys[i] ^ blockIdx.x % 8;
  const unsigned& v = vs[i];
  Rows<unsigned> row(out);
  row(dense(key, v));
  row(dense(int(blockIdx.x) - 5, v));
  row(values(key));
  row(is_listed(key));
  row(sparse(wide_keys[i], v));
  row(interpret(v, i));
}
