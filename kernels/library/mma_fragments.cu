// mma takes its fragments in runs of adjacent registers, and each result feeds the next after a
// delay that ptxas must schedule. The CPU multiplies the same matrices an element at a time.
constexpr int kSteps = 3, kWords = 8 * kSteps;

// Each row of A (16 of them) and each column of B (8) is a run of words. As integers, a word holds
// four elements, signed in A and unsigned in B. As bf16 it holds two: its low bytes, signed.
using Line = unsigned[kWords];

__device__ int signed_byte(unsigned word, int at) { return (signed char)(word >> 8 * at); }

#ifdef __CUDACC__
// A byte fits in bf16's eight significant bits, and no sum reaches 2^24, so nothing rounds.
__device__ unsigned bf16_pair(unsigned word) {
  return __float_as_uint(signed_byte(word, 0)) >> 16 | __float_as_uint(signed_byte(word, 1));
}
#endif

extern "C" __global__ void mma_fragments(const Line* a, const Line* b, const int c[][8],
                                         int from_bytes[][8], int from_bf16[][8]) {
  // A lane holds two adjacent elements of the result in row `group`, and the two 8 rows below.
  const int group = threadIdx.x / 4, member = threadIdx.x % 4;
  const auto row = [=](int k) { return group + k / 2 * 8; };
  const auto column = [=](int k) { return member * 2 + k % 2; };
  int d[4];
  float f[4];
  for (int k = 0; k < 4; ++k) f[k] = d[k] = c[row(k)][column(k)];

#ifdef __CUDACC__
  for (int step = 0; step < kSteps; ++step) {
    const int at = step * 8 + member;
    const unsigned a0 = a[group][at], a1 = a[group + 8][at];
    const unsigned a2 = a[group][at + 4], a3 = a[group + 8][at + 4];
    const unsigned b0 = b[group][at], b1 = b[group][at + 4];
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3])
        : "r"(bf16_pair(a0)), "r"(bf16_pair(a1)), "r"(bf16_pair(a2)), "r"(bf16_pair(a3)),
          "r"(bf16_pair(b0)), "r"(bf16_pair(b1)));
  }
#else
  for (int k = 0; k < 4; ++k) {
    for (int at = 0; at < kWords; ++at) {
      const unsigned x = a[row(k)][at], y = b[column(k)][at];
      for (int n = 0; n < 4; ++n) d[k] += signed_byte(x, n) * int(y >> 8 * n & 0xff);
      for (int n = 0; n < 2; ++n) f[k] += signed_byte(x, n) * signed_byte(y, n);
    }
  }
#endif

  for (int k = 0; k < 4; ++k) {
    from_bytes[row(k)][column(k)] = d[k];
    from_bf16[row(k)][column(k)] = f[k];
  }
}
