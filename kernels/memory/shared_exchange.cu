// A thread's view of shared memory changes at each barrier, so no value may be carried across one.
// Narrow neighbouring accesses are merged into wide ones, which must keep their order and signs.
constexpr int kSide = 16, kThreads = kSide * kSide;

extern __shared__ unsigned dynamic_words[];

extern "C" __global__ void shared_exchange(const unsigned* xs, unsigned out[][kThreads]) {
  __shared__ unsigned tile[kSide][kSide + 1];
  __shared__ short halves[2 * kThreads];
  const unsigned column = threadIdx.x, row = threadIdx.y, i = row * kSide + column, x = xs[i];
  auto* bytes = reinterpret_cast<unsigned char*>(dynamic_words);

  tile[row][column] = x;
  halves[i] = x, halves[kThreads + i] = x >> 16;
  for (int k = 0; k < 4; ++k) bytes[4 * i + k] = x >> 8 * (3 - k);
  __syncthreads();
  out[0][i] = tile[column][row];
  out[1][i] = halves[2 * i] * 3 - halves[2 * i + 1];
  out[2][i] = dynamic_words[kThreads - 1 - i];
  out[3][i] = (signed char)bytes[3 * i] + bytes[3 * i + 1] * 256;
  __syncthreads();

  // A scan in place, which reads addresses that others have written since the last turn.
  dynamic_words[i] = x;
  for (unsigned step = 1; step < kThreads; step *= 2) {
    __syncthreads();
    const unsigned earlier = i >= step ? dynamic_words[i - step] : 0;
    __syncthreads();
    dynamic_words[i] += earlier;
  }
  out[4][i] = dynamic_words[i];

  // Every thread loads this address twice, and one changes it in between.
  const unsigned corner = tile[0][0];
  __syncthreads();
  if (i == 77) tile[0][0] = x;
  __syncthreads();
  out[5][i] = tile[0][0] - corner;
}
