// Narrow values travel in whole registers, so the caller and the callee must agree on who extends
// them. Arguments that the registers cannot hold go on the stack, each with its own alignment.
constexpr int kThreads = 128;
using u64 = unsigned long long;

__device__ __noinline__ signed char add_bytes(signed char a, unsigned char b) { return a + b / 2; }
__device__ __noinline__ unsigned short scale(short a, unsigned short b) { return a / 4 + b / 8; }
__device__ __noinline__ bool is_below(signed char a, unsigned char b) { return a < b; }
__device__ __noinline__ short negate_if(bool negate, short a) { return negate ? -a : a; }
__device__ __noinline__ double weigh(float a, short b, double c) { return a * 4.0 + b - c; }

template <class... Values>
__device__ __noinline__ u64 digest(Values... values) {
  u64 hash = 0;
  ((hash = hash * 31 + u64(values)), ...);
  return hash;
}

template <int... Shift>
__device__ u64 digest_shifted(u64 x, u64 y) {
  return digest((signed char)(x >> Shift)..., (y >> Shift)..., (unsigned short)(y >> Shift)...,
                int(x >> Shift)...);
}

extern "C" __global__ void narrow_arguments(const u64* xs, const u64* ys, u64 out[][kThreads]) {
  const int i = threadIdx.x;
  const u64 x = xs[i], y = ys[i];
  out[0][i] = add_bytes(x, y);
  out[1][i] = scale(x, y);
  out[2][i] = is_below(x, y);
  out[3][i] = negate_if(y & 0x100, x);
  out[4][i] = (long long)weigh(short(x), y, int(y));
  out[5][i] = digest_shifted<0, 3, 8, 13, 16, 21, 24, 29, 32, 40>(x, y);
}
