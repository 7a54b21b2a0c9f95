// A value written at one width and read at another becomes shifts, masks and byte permutes once it
// is kept in registers. nvcc, like g++, lets any member of a union be read.
constexpr int kThreads = 128;
using u64 = unsigned long long;

union Pieces {
  u64 whole;
  double real;
  int words[2];
  short halves[4];
  signed char bytes[8];
};

template <class T>
__device__ T read_at(const unsigned char* bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

extern "C" __global__ void union_punning(const u64* xs, const u64* ys, u64 out[][kThreads]) {
  const int i = threadIdx.x;
  const Pieces x = {xs[i]}, y = {ys[i]};
  out[0][i] = x.bytes[3] + x.halves[2] * 257ll - x.words[1];

  Pieces patched = x;
  patched.bytes[1] = y.bytes[6];
  patched.halves[2] = y.bytes[0];
  out[1][i] = patched.whole;
  out[2][i] = patched.halves[0];

  Pieces swapped;
  for (int k = 0; k < 8; ++k) swapped.bytes[k] = x.bytes[7 - k];
  out[3][i] = swapped.whole;

  Pieces indexed = x;
  indexed.bytes[i % 8] = y.bytes[0];
  indexed.halves[i / 8 % 4] ^= y.halves[1];
  out[4][i] = indexed.whole;

  // The conversion is exact, and the exponent is then changed as an integer.
  Pieces scaled;
  scaled.real = y.words[0] | 1;
  scaled.words[1] += 3 << 20;
  out[5][i] = (long long)scaled.real;

  // These reads are unaligned, and straddle the two values.
  unsigned char stream[16];
  memcpy(stream, &x, 8);
  memcpy(stream + 8, &y, 8);
  out[6][i] = read_at<u64>(stream + 3);
  out[7][i] = read_at<short>(stream + 7);
  out[8][i] = read_at<int>(stream + i % 13);
}
