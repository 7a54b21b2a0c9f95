// Lays out results as a table, with a row for each idiom and a column for each thread.
#pragma once

__device__ inline unsigned column() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T, class... Values>
__device__ void store_rows(T* table, Values... values) {
  const unsigned width = gridDim.x * blockDim.x;
  unsigned at = column();
  ((table[at] = T(values), at += width), ...);
}

// Four rows: an intrinsic rounding to nearest, toward zero, up and down.
#define EACH_ROUNDING(name, ...) \
  name##_rn(__VA_ARGS__), name##_rz(__VA_ARGS__), name##_ru(__VA_ARGS__), name##_rd(__VA_ARGS__)
