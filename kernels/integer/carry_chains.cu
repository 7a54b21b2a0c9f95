// The carry flag is a hidden operand, which ptxas must follow when it folds, reorders or merges
// adds.
#include <stdint.h>

#include "rows.cuh"

struct U96 {
  unsigned low, middle, high;
};

#ifdef __CUDACC__
__device__ U96 add(U96 a, U96 b) {
  U96 r;
  asm("add.cc.u32 %0, %3, %6; addc.cc.u32 %1, %4, %7; addc.u32 %2, %5, %8;"
      : "=r"(r.low), "=r"(r.middle), "=r"(r.high)
      : "r"(a.low), "r"(a.middle), "r"(a.high), "r"(b.low), "r"(b.middle), "r"(b.high));
  return r;
}

__device__ U96 subtract(U96 a, U96 b) {
  U96 r;
  asm("sub.cc.u32 %0, %3, %6; subc.cc.u32 %1, %4, %7; subc.u32 %2, %5, %8;"
      : "=r"(r.low), "=r"(r.middle), "=r"(r.high)
      : "r"(a.low), "r"(a.middle), "r"(a.high), "r"(b.low), "r"(b.middle), "r"(b.high));
  return r;
}

__device__ U96 add_product(U96 a, unsigned x, unsigned y) {
  U96 r;
  asm("mad.lo.cc.u32 %0, %6, %7, %3; madc.hi.cc.u32 %1, %6, %7, %4; addc.u32 %2, %5, 0;"
      : "=r"(r.low), "=r"(r.middle), "=r"(r.high)
      : "r"(a.low), "r"(a.middle), "r"(a.high), "r"(x), "r"(y));
  return r;
}
#else
using U128 = unsigned __int128;
U128 join(U96 v) { return U128(v.high) << 64 | U128(v.middle) << 32 | v.low; }
U96 split(U128 v) { return {unsigned(v), unsigned(v >> 32), unsigned(v >> 64)}; }
U96 add(U96 a, U96 b) { return split(join(a) + join(b)); }
U96 subtract(U96 a, U96 b) { return split(join(a) - join(b)); }
U96 add_product(U96 a, unsigned x, unsigned y) { return split(join(a) + uint64_t(x) * y); }
#endif

__global__ void carry_chains(const unsigned* xs, const unsigned* ys, const unsigned* zs,
                             unsigned* out) {
  const unsigned i = thread_index();
  const unsigned &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<unsigned> row(out);
  const auto three_rows = [&](U96 v) { row(v.low), row(v.middle), row(v.high); };
  three_rows(add({x, y, z}, {y, z, x}));
  three_rows(add({x, y, z}, {1, 0, 0}));
  three_rows(subtract({x, y, z}, {y, z, x}));
  three_rows(subtract({0, 0, 0}, {x, y, z}));
  three_rows(add_product({z, y, x}, x, y));
}
