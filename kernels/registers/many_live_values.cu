// Every word of the state is live round the loop, and each moves to another's place on every turn.
// The allocator must order those moves without overwriting a word that is still needed.
constexpr int kThreads = 64, kWords = 40;

extern "C" __global__ void many_live_values(unsigned states[][kThreads], unsigned rounds) {
  const unsigned i = threadIdx.x;
  unsigned state[kWords];
#pragma unroll
  for (int k = 0; k < kWords; ++k) state[k] = states[k][i];

#pragma unroll 1
  for (unsigned round = 0; round < rounds + i % 3; ++round) {
    unsigned next[kWords];
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const unsigned moved = state[(k * 7 + 3) % kWords];
      next[k] = k % 2 ? moved : moved * 5 + (state[k] ^ state[k + 1] >> 3);
    }
#pragma unroll
    for (int k = 0; k < kWords; ++k) state[k] = next[k];
  }

#pragma unroll
  for (int k = 0; k < kWords; ++k) states[k][i] = state[k];
}
