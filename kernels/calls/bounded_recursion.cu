// Lanes return from different depths, and each frame's values must outlive the calls below it.
// Five small frames fit in the default stack, even in a debug build.
constexpr int kThreads = 64;

__device__ __noinline__ unsigned tree(unsigned x, unsigned depth) {
  if (depth == 0) return x;
  const unsigned left = tree(x * 3 + 1, depth - 1);
  return left * 5 - tree(x ^ left >> 3, depth - 1);
}

__device__ unsigned pong(unsigned x, unsigned depth);

__device__ __noinline__ unsigned ping(unsigned x, unsigned depth) {
  return depth == 0 ? x : pong(x + 7, depth - 1) ^ x >> 1;
}

__device__ __noinline__ unsigned pong(unsigned x, unsigned depth) {
  return depth == 0 ? ~x : ping(x * 9, depth - 1) - x;
}

// The optimiser turns this into a loop with an accumulator.
__device__ unsigned odd_product(unsigned x, unsigned depth) {
  return depth == 0 ? 1 : (x | 1) * odd_product(x >> 5, depth - 1);
}

struct Link {
  unsigned value;
  Link* outer;
};

// The deepest call writes to the frames of all its callers.
__device__ __noinline__ unsigned chain(unsigned x, unsigned depth, Link* outer) {
  if (depth == 0) {
    for (; outer; outer = outer->outer) x = outer->value += x * 3;
    return x;
  }
  Link link = {x, outer};
  const unsigned inner = chain(x * 11 + depth, depth - 1, &link);
  return inner * 7 + link.value;
}

extern "C" __global__ void bounded_recursion(const unsigned* xs, unsigned out[][kThreads]) {
  const unsigned i = threadIdx.x, x = xs[i], depth = i % 5;
  out[0][i] = tree(x, depth);
  out[1][i] = ping(x, depth);
  out[2][i] = odd_product(x, depth);
  out[3][i] = chain(x, depth, nullptr);
}
