// The arithmetic that half and bfloat16 spell alike. No product here feeds a sum that ptxas may
// fuse it with.
#pragma once

#include "../float/rows.cuh"

template <class T>
__global__ void arithmetic(const T* as, const T* bs, const T* cs, T* exact, T* saturated,
                           T* estimated, signed char* tests) {
  const T a = as[column()], b = bs[column()], c = cs[column()];
  T total = a;
  total += b, total -= c, total *= b;
  store_rows(exact, __hadd(a, b), __hsub(a, c), __hmul(a, c), total, __hfma(a, b, c),
             __hfma(__hneg(a), __habs(b), -c), __hadd_rn(__hmul_rn(a, b), c),
             __hsub_rn(c, __hmul_rn(a, a)), __hmin(a, b), __hmax(__hmax(-a, b), c));
  store_rows(saturated, __hadd_sat(a, b), __hsub_sat(a, b), __hmul_sat(a, b));
  store_rows(estimated, __hdiv(a, b), c / a);
  store_rows(tests, __heq(a, b), __hne(a, b), __hlt(a, b), __hle(a, b), __hgt(a, b), __hge(a, b),
             __hequ(a, b), __hneu(a, b), __hltu(a, b), __hleu(a, b), __hgtu(a, b), __hgeu(a, b),
             (a < c), a != c, __hisnan(a), __hisinf(a));
}

template <class T, class Pair>
__global__ void packed(const T* as, const T* bs, const T* cs, T* exact, T* estimated) {
  const auto load = [](const T* from) { return reinterpret_cast<const Pair*>(from)[column()]; };
  const Pair a = load(as), b = load(bs), c = load(cs), swapped = __lowhigh2highlow(a);
  Pair total = a;
  total += b, total -= c, total *= b;
  store_rows(reinterpret_cast<Pair*>(exact), __hadd2(a, swapped), __hsub2(swapped, b),
             __hmul2(a, c), total, __hfma2(__hneg2(a), __habs2(b), c), __hmin2(a, b),
             __hmax2(-swapped, b), __heq2(a, b), __hne2(a, b), __hlt2(a, b), __hle2(a, b),
             __hgt2(a, b), __hge2(a, b), a == b ? c : swapped);
  store_rows(reinterpret_cast<Pair*>(estimated), __h2div(a, b));
}

template <class T>
__global__ void functions(const T* as, T* whole, T* estimated) {
  const T a = as[column()];
  store_rows(whole, hfloor(a), hceil(a), htrunc(a), hrint(a));
  store_rows(estimated, hsqrt(a), hrsqrt(a), hrcp(a), hexp(a), hlog(a));
}
