// CUB's primitives are deep templates over inline PTX, which reuse one piece of shared memory as
// several types. The CPU gets the same answers from their definitions.
constexpr int kThreads = 64, kItems = 2, kCount = kThreads * kItems;

#ifdef __CUDACC__
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>

extern "C" __global__ void cub_block_primitives(const int* xs, int* sorted, int* origins,
                                                long long* before, long long* total,
                                                unsigned* warp_sums) {
  using Sort = cub::BlockRadixSort<int, kThreads, kItems, int>;
  using Scan = cub::BlockScan<long long, kThreads>;
  using Reduce = cub::BlockReduce<long long, kThreads>;
  using WarpScan = cub::WarpScan<unsigned>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
    WarpScan::TempStorage warps[kThreads / 32];
  } storage;

  const int i = threadIdx.x;
  int keys[kItems], places[kItems];
  long long wide[kItems], sums[kItems];
  for (int k = 0; k < kItems; ++k) {
    places[k] = i * kItems + k;
    wide[k] = keys[k] = xs[places[k]];
  }

  Sort(storage.sort).Sort(keys, places);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(wide, sums);
  __syncthreads();
  const long long sum = Reduce(storage.reduce).Sum(wide);
  __syncthreads();
  WarpScan(storage.warps[i / 32]).InclusiveSum(unsigned(xs[i]), warp_sums[i]);

  if (i == 0) *total = sum;
  for (int k = 0; k < kItems; ++k) {
    const int at = i * kItems + k;
    sorted[at] = keys[k], origins[at] = places[k], before[at] = sums[k];
  }
}
#else
extern "C" __global__ void cub_block_primitives(const int* xs, int* sorted, int* origins,
                                                long long* before, long long* total,
                                                unsigned* warp_sums) {
  if (threadIdx.x != 0) return;
  *total = 0;
  for (int at = 0; at < kCount; ++at) {
    // The sort is stable.
    int rank = 0;
    for (int k = 0; k < kCount; ++k) rank += xs[k] < xs[at] || (xs[k] == xs[at] && k < at);
    sorted[rank] = xs[at], origins[rank] = at;
    before[at] = *total;
    *total += xs[at];
  }
  for (int i = 0; i < kThreads; ++i) warp_sums[i] = xs[i] + (i % 32 ? warp_sums[i - 1] : 0);
}
#endif
