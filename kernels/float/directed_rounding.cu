// Operations that differ only in their rounding must not be merged, and a negation cannot move
// across one that rounds up or down.
#include "../float/rows.cuh"

__global__ void directed_rounding(const float* as, const float* bs, const float* cs,
                                  const double* xs, const double* ys, const double* zs,
                                  float* floats, double* doubles) {
  const float a = as[column()], b = bs[column()], c = cs[column()];
  store_rows(floats, EACH_ROUNDING(__fadd, a, b), EACH_ROUNDING(__fsub, a, b),
             EACH_ROUNDING(__fmul, a, b), EACH_ROUNDING(__fmaf, a, b, c), -__fmul_ru(-a, b),
             -__fadd_rd(-a, -b), __fadd_rd(a, 0), __fadd_ru(__fmul_ru(a, b), c));
  const double x = xs[column()], y = ys[column()], z = zs[column()];
  store_rows(doubles, EACH_ROUNDING(__dadd, x, y), EACH_ROUNDING(__dsub, x, y),
             EACH_ROUNDING(__dmul, x, y), EACH_ROUNDING(__fma, x, y, z), -__dmul_ru(-x, y),
             -__dadd_rd(-x, -y), __dadd_rd(x, 0), __dadd_ru(__dmul_ru(x, y), z));
}
