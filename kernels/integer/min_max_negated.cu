// A three-way min or max is one instruction from sm_90 on, and a negation that is folded into one
// of its operands is easily lost.
#include "rows.cuh"

__device__ int negated(unsigned v) { return 0 - v; }

__global__ void min_max_negated(const int* xs, const int* ys, const int* zs, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<int> row(out);
  row(max(max(negated(x), y), z));
  row(max(max(x, y), negated(z)));
  row(min(min(x, negated(y)), z));
  row(min(min(negated(x), negated(y)), negated(z)));
  row(umax(umax(negated(x), y), z));
  row(umin(umin(x, y), negated(z)));
  row(max(max(negated(x), y), 0));
  row(max(negated(max(x, y)), z));
  row(min(max(x, negated(y)), y));
}
