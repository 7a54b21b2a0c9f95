// An unrolled loop needs a remainder for each trip count, and values that pass from one trip to the
// next must all move at once.
#include "../integer/rows.cuh"

template <int Factor>
__device__ unsigned rotate_three(const unsigned* in, int count) {
  unsigned a = 1, b = 2, c = 3;
#pragma unroll Factor
  for (int k = 0; k < count; ++k) {
    const unsigned next = a * 33 + (c ^ in[k]);
    a = b, b = c, c = next;
  }
  return a + 3 * b + 5 * c;
}

__device__ unsigned swap_and_leave(const unsigned* in) {
  unsigned a = in[0], b = in[1];
#pragma unroll
  for (int k = 2; k < 9; ++k) {
    if (in[k] % 8 == 0) break;
    const unsigned old = a;
    a = b + k, b = old;
  }
  return a - 2 * b;
}

__device__ unsigned triangle(const unsigned* in, int count) {
  unsigned hash = 0;
  for (int outer = 0; outer < count; ++outer) {
#pragma unroll 2
    for (int inner = outer; inner >= 0; --inner) hash = hash * 31 + in[outer + inner];
  }
  return hash;
}

__global__ void loop_unrolling(const unsigned* in, int uniform_count, unsigned* out) {
  const unsigned i = thread_index();
  Rows<unsigned> row(out);
  row(rotate_three<1>(in + i, i % 19));
  row(rotate_three<3>(in + i, i % 19));
  row(rotate_three<8>(in + i, i % 19));
  row(rotate_three<4>(in + i, uniform_count + blockIdx.x));
  row(rotate_three<4>(in + i, 7));
  row(swap_and_leave(in + i));
  row(triangle(in + i, i % 7));
}
