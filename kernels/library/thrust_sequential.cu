// Thrust's sequential algorithms are layers of iterators and functors that must all inline away,
// leaving loops whose lengths differ by lane. The CPU uses the standard library's instead.
#ifdef __CUDACC__
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/merge.h>
#include <thrust/remove.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/unique.h>
#define SEQUENTIAL(algorithm, ...) thrust::algorithm(thrust::seq, __VA_ARGS__)
#else
#include <algorithm>
#include <numeric>
#define SEQUENTIAL(algorithm, ...) std::algorithm(__VA_ARGS__)
#endif

constexpr int kThreads = 128, kItems = 12;

struct IsNegative {
  __host__ __device__ bool operator()(int x) const { return x < 0; }
};

__device__ unsigned digest(const int* first, const int* last) {
  unsigned hash = 1;
  for (; first != last; ++first) hash = hash * 31 + *first;
  return hash;
}

extern "C" __global__ void thrust_sequential(const int* xs, unsigned out[][kThreads]) {
  const int i = threadIdx.x;
  int items[kItems], forward[kItems], backward[kItems], merged[2 * kItems];
  for (int k = 0; k < kItems; ++k) items[k] = xs[i * kItems + k];
  out[0][i] = SEQUENTIAL(max_element, items, items + kItems) - items;

  // Running sums of what is left never fall, so they can be merged and searched.
  int* const end = SEQUENTIAL(remove_if, items, items + kItems, IsNegative());
  int* const forward_end = SEQUENTIAL(inclusive_scan, items, end, forward);
  SEQUENTIAL(reverse, items, end);
  int* const backward_end = SEQUENTIAL(exclusive_scan, items, end, backward, 2);
  int* const merged_end = SEQUENTIAL(merge, forward, forward_end, backward, backward_end, merged);
  out[1][i] = digest(items, end);
  out[2][i] = digest(merged, merged_end);
  out[3][i] = SEQUENTIAL(lower_bound, merged, merged_end, i / 4) - merged;
  out[4][i] = digest(merged, SEQUENTIAL(unique, merged, merged_end));
}
