// Whichever warp or block takes the last ticket reads what the others wrote before taking theirs.
// That fails if a load or a store is moved across its fence.
constexpr unsigned kWarps = 4, kBlocks = 6;

__device__ unsigned blocks_done;
__device__ volatile unsigned block_sums[kBlocks];

// The counter wraps round to zero on the last ticket.
__device__ bool is_last(unsigned* counter, unsigned count) {
  const unsigned ticket = atomicInc(counter, count - 1);
  if (ticket >= count) __trap();
  return ticket == count - 1;
}

__device__ unsigned digest(const volatile unsigned* sums, unsigned count) {
  unsigned hash = 0;
  for (unsigned k = 0; k < count; ++k) hash = hash * 31 + sums[k];
  return hash;
}

extern "C" __global__ void last_block_sum(const unsigned* xs, unsigned* out) {
  __shared__ unsigned warps_done;
  __shared__ volatile unsigned warp_sums[kWarps];
  if (threadIdx.x == 0) warps_done = 0;
  __syncthreads();

  unsigned sum = xs[blockIdx.x * blockDim.x + threadIdx.x];
  for (int flip = 16; flip > 0; flip /= 2) sum += __shfl_xor_sync(0xffffffff, sum, flip);
  if (threadIdx.x % 32 != 0) return;

  warp_sums[threadIdx.x / 32] = sum;
  __threadfence_block();
  if (!is_last(&warps_done, kWarps)) return;
  __threadfence_block();

  block_sums[blockIdx.x] = digest(warp_sums, kWarps);
  __threadfence();
  if (!is_last(&blocks_done, kBlocks)) return;
  __threadfence_system();

  out[0] = digest(block_sums, kBlocks);
  out[1] = atomicAdd(&blocks_done, 0);
}
