// The lanes of a warp call different targets at once, and the caller cannot know which registers
// each of them uses.
constexpr int kThreads = 128;
using Operation = unsigned (*)(unsigned, unsigned);

__device__ unsigned subtract(unsigned a, unsigned b) { return a - b; }
__device__ unsigned rotate(unsigned a, unsigned b) { return (a << 7 | a >> 25) ^ b; }
__device__ unsigned add_quotient(unsigned a, unsigned b) { return a + b / (a % 251 + 1); }

__device__ unsigned iterate(unsigned a, unsigned b) {
  for (unsigned turn = 0; turn < b % 4; ++turn) a = a * 5 + b;
  return a;
}

__device__ Operation global_table[4] = {subtract, rotate, add_quotient, iterate};
__constant__ Operation constant_table[4] = {iterate, subtract, rotate, add_quotient};

__device__ __noinline__ Operation choose(int a, int b) { return a < b ? rotate : subtract; }

__device__ __noinline__ unsigned twice(Operation operation, unsigned a, unsigned b) {
  return operation(operation(a, b), a);
}

extern "C" __global__ void function_tables(const unsigned* xs, const unsigned* ys,
                                           unsigned out[][kThreads]) {
  const unsigned i = threadIdx.x, x = xs[i], y = ys[i];
  out[0][i] = global_table[i % 4](x, y);
  // Here a whole warp has one target.
  out[1][i] = constant_table[i / 32](x, y);
  out[2][i] = twice(choose(x, y), x, y);
  out[3][i] = global_table[x % 4] == constant_table[y % 4];

  unsigned state = x;
  for (unsigned program = y >> 20; program != 0; program >>= 2) {
    state = global_table[program % 4](state, y);
  }
  out[4][i] = state;
}
