// The launch bound leaves 64 registers for 96 words and a dozen predicates, so some must be spilled
// and brought back, round a call that only some lanes make.
constexpr int kThreads = 64, kValues = 48, kFlags = 12;
using u64 = unsigned long long;

__device__ __noinline__ u64 scramble(u64 x) { return (x ^ x >> 29) * 0x9e3779b97f4a7c15; }

extern "C" __global__ void __launch_bounds__(1024)
    spills_across_calls(u64 states[][kThreads], int rounds) {
  const int i = threadIdx.x;
  u64 values[kValues];
  bool flags[kFlags];
#pragma unroll
  for (int k = 0; k < kValues; ++k) values[k] = states[k][i];
#pragma unroll
  for (int k = 0; k < kFlags; ++k) flags[k] = int(values[k]) < int(values[k + kFlags]);

  u64 carried = i;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < kValues; ++k) {
      if (k % 16 == 0 && carried & 4) carried = scramble(carried);
      values[k] += carried;
      carried = flags[k % kFlags] ? values[k] : values[k] ^ carried >> 7;
    }
  }

#pragma unroll
  for (int k = 0; k < kValues; ++k) states[k][i] = values[k];
}
