// Barriers, fences, exchanges within a warp, and loads and stores with cache hints.
#pragma once

#include <type_traits>

#include "threads.h"

inline void __syncthreads() { warpdiff::barrier(false); }
inline int __syncthreads_count(int predicate) { return warpdiff::barrier(predicate).yes; }
inline int __syncthreads_and(int predicate) { return warpdiff::barrier(!predicate).yes == 0; }
inline int __syncthreads_or(int predicate) { return warpdiff::barrier(predicate).yes != 0; }
inline void __syncwarp(unsigned mask = 0xffffffff) { warpdiff::exchange(mask, 0); }

// One thread runs at a time, so every write is seen at once.
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}

[[noreturn]] inline void __trap() { warpdiff::fail("a thread called __trap"); }

namespace warpdiff {

// The last lane of this lane's group of `width`.
inline unsigned last_lane(int width) {
  if (width < 1 || width > 32 || (width & (width - 1))) {
    fail("a shuffle's width is not a power of two up to 32");
  }
  return lane() | (width - 1);
}

inline unsigned first_lane(int width) { return last_lane(width) + 1 - width; }

// A lane that takes no part gives zero. On the GPU its value is undefined, and must go unused.
template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  return bits<T>(exchange(mask, bits<uint64_t>(value)).value[source]);
}

inline unsigned lanes_with(const Lanes& lanes, uint64_t value) {
  unsigned found = 0;
  for (unsigned at = 0; at < 32; ++at) found |= unsigned{lanes.value[at] == value} << at;
  return found & lanes.mask;
}

template <class T, class Combine>
T reduce_lanes(unsigned mask, T value, Combine combine) {
  const Lanes lanes = exchange(mask, bits<uint64_t>(value));
  for (unsigned at = 0; at < 32; ++at) {
    if (at != lane() && lanes.mask >> at & 1) value = combine(value, bits<T>(lanes.value[at]));
  }
  return value;
}

}  // namespace warpdiff

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const unsigned first = warpdiff::first_lane(width);
  return warpdiff::shuffle(mask, value, first + unsigned(source) % width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = warpdiff::lane();
  const bool inside = lane >= warpdiff::first_lane(width) + delta % 32;
  return warpdiff::shuffle(mask, value, inside ? lane - delta % 32 : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = warpdiff::lane(), source = lane + delta % 32;
  return warpdiff::shuffle(mask, value, source <= warpdiff::last_lane(width) ? source : lane);
}

// A lane may read from an earlier group, but not from a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const unsigned lane = warpdiff::lane(), source = lane ^ unsigned(flip) % 32;
  return warpdiff::shuffle(mask, value, source <= warpdiff::last_lane(width) ? source : lane);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return warpdiff::lanes_with(warpdiff::exchange(mask, predicate != 0), 1);
}

inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return !__any_sync(mask, !predicate); }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const uint64_t own = warpdiff::bits<uint64_t>(value);
  return warpdiff::lanes_with(warpdiff::exchange(mask, own), own);
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* same) {
  const uint64_t own = warpdiff::bits<uint64_t>(value);
  const warpdiff::Lanes lanes = warpdiff::exchange(mask, own);
  *same = warpdiff::lanes_with(lanes, own) == lanes.mask;
  return *same ? lanes.mask : 0;
}

inline int __uni_sync(unsigned mask, int predicate) {
  int same;
  __match_all_sync(mask, predicate != 0, &same);
  return same;
}

#define WARPDIFF_REDUCE(name, T, combined)                                            \
  inline T __reduce_##name##_sync(unsigned mask, T value) {                           \
    return warpdiff::reduce_lanes(mask, value, [](T a, T b) { return T(combined); }); \
  }
WARPDIFF_REDUCE(add, int, unsigned(a) + unsigned(b))
WARPDIFF_REDUCE(min, int, (a < b ? a : b))
WARPDIFF_REDUCE(max, int, (a > b ? a : b))
WARPDIFF_REDUCE(add, unsigned, a + b)
WARPDIFF_REDUCE(min, unsigned, (a < b ? a : b))
WARPDIFF_REDUCE(max, unsigned, (a > b ? a : b))
WARPDIFF_REDUCE(and, unsigned, (a & b))
WARPDIFF_REDUCE(or, unsigned, a | b)
WARPDIFF_REDUCE(xor, unsigned, a ^ b)
#undef WARPDIFF_REDUCE

#define WARPDIFF_LOAD(name)  \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
WARPDIFF_LOAD(__ldg)
WARPDIFF_LOAD(__ldca)
WARPDIFF_LOAD(__ldcg)
WARPDIFF_LOAD(__ldcs)
WARPDIFF_LOAD(__ldcv)
WARPDIFF_LOAD(__ldlu)
#undef WARPDIFF_LOAD

// Only the address decides the type, and the value is converted to it.
#define WARPDIFF_STORE(name)                         \
  template <class T>                                 \
  void name(T* address, std::remove_cv_t<T> value) { \
    *address = value;                                \
  }
WARPDIFF_STORE(__stcg)
WARPDIFF_STORE(__stcs)
WARPDIFF_STORE(__stwb)
WARPDIFF_STORE(__stwt)
#undef WARPDIFF_STORE
