// Atomic functions. No thread is interrupted, so plain reads and writes will do. They happen in
// one order of many, and a result that depends on the order is no answer for a GPU.
#pragma once

#include <type_traits>

#include "threads.h"

namespace warpdiff {

// Atomic sums wrap around, even signed ones.
template <class T, bool = std::is_integral_v<T>>
struct Wrapping {
  using Type = T;
};

template <class T>
struct Wrapping<T, true> {
  using Type = std::make_unsigned_t<T>;
};

}  // namespace warpdiff

// Only the address decides the type, and the other arguments are converted to it.
#define WARPDIFF_ATOMIC(name, updated)                                      \
  template <class T, class Wrapping = typename warpdiff::Wrapping<T>::Type> \
  T name(T* address, std::remove_cv_t<T> value) {                           \
    const T old = *address;                                                 \
    *address = T(updated);                                                  \
    return old;                                                             \
  }

// Unlike this one, a GPU's float atomicAdd flushes subnormals in global memory.
#define WARPDIFF_ATOMICS(scope)                                                             \
  WARPDIFF_ATOMIC(atomicAdd##scope, Wrapping(old) + Wrapping(value))                        \
  WARPDIFF_ATOMIC(atomicSub##scope, Wrapping(old) - Wrapping(value))                        \
  WARPDIFF_ATOMIC(atomicExch##scope, value)                                                 \
  WARPDIFF_ATOMIC(atomicMin##scope, (value < old ? value : old))                            \
  WARPDIFF_ATOMIC(atomicMax##scope, (value > old ? value : old))                            \
  WARPDIFF_ATOMIC(atomicInc##scope, (old >= value ? 0 : old + 1))                           \
  WARPDIFF_ATOMIC(atomicDec##scope, (old == 0 || old > value ? value : old - 1))            \
  WARPDIFF_ATOMIC(atomicAnd##scope, (old & value))                                          \
  WARPDIFF_ATOMIC(atomicOr##scope, old | value)                                             \
  WARPDIFF_ATOMIC(atomicXor##scope, old ^ value)                                            \
  template <class T>                                                                        \
  T atomicCAS##scope(T* address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value) { \
    return *address == expected ? atomicExch(address, value) : *address;                    \
  }

WARPDIFF_ATOMICS()
WARPDIFF_ATOMICS(_block)
WARPDIFF_ATOMICS(_system)

#undef WARPDIFF_ATOMICS
#undef WARPDIFF_ATOMIC
