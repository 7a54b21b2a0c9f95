// CUDA's vector types, aligned as on the GPU, and their make_ functions.
#pragma once

#include "threads.h"

// Two elements are aligned to their size, and four to theirs or to 16 bytes, whichever is less.
#define WARPDIFF_VECTORS(name, T)                                               \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

#define WARPDIFF_ALL_VECTORS(name, T) \
  struct name##3 { T x, y, z; };      \
  WARPDIFF_VECTORS(name, T)

WARPDIFF_ALL_VECTORS(char, signed char)
WARPDIFF_ALL_VECTORS(uchar, unsigned char)
WARPDIFF_ALL_VECTORS(short, short)
WARPDIFF_ALL_VECTORS(ushort, unsigned short)
WARPDIFF_ALL_VECTORS(int, int)
WARPDIFF_ALL_VECTORS(long, long)
WARPDIFF_ALL_VECTORS(ulong, unsigned long)
WARPDIFF_ALL_VECTORS(longlong, long long)
WARPDIFF_ALL_VECTORS(ulonglong, unsigned long long)
WARPDIFF_ALL_VECTORS(float, float)
WARPDIFF_ALL_VECTORS(double, double)
// threads.h has uint3.
WARPDIFF_VECTORS(uint, unsigned)

#undef WARPDIFF_ALL_VECTORS
#undef WARPDIFF_VECTORS
