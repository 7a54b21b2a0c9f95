// The compiler splits structs into fields and elides their copies. That is wrong if it misplaces
// padding, if a callee's change reaches its caller, or if a result overwrites its own argument.
constexpr int kThreads = 64;
using u64 = unsigned long long;

struct Padded {
  signed char tag;
  u64 wide;
  short half;
  unsigned char bytes[3];
};

struct Words {
  unsigned at[7];
};

struct Settings {
  short bias;
  const u64* inputs;
  int weights[4];
};

__device__ __noinline__ Padded shift_fields(Padded p) {
  return {(signed char)p.bytes[2],
          p.wide * 3 + p.tag,
          short(p.wide >> 9),
          {(unsigned char)(p.half >> 4), p.bytes[0], p.bytes[1]}};
}

__device__ __noinline__ u64 digest(Words words) {
  u64 hash = 0;
  for (unsigned word : words.at) hash = hash * 31 + word;
  return hash;
}

__device__ __noinline__ u64 spoil(Words words, unsigned index) {
  words.at[index % 7] ^= index;
  return digest(words);
}

__device__ __noinline__ Words reversed(const Words& words) {
  Words result;
  for (int k = 0; k < 7; ++k) result.at[k] = words.at[6 - k];
  return result;
}

extern "C" __global__ void struct_passing(Settings settings, u64 out[][kThreads]) {
  const int i = threadIdx.x;
  const u64 x = settings.inputs[i];

  Padded p = {(signed char)(x >> 8),
              x,
              short(x >> 16),
              {(unsigned char)x, (unsigned char)(x >> 40), (unsigned char)(x >> 56)}};
  p = shift_fields(shift_fields(p));
  out[0][i] = p.tag;
  out[1][i] = p.wide;
  out[2][i] = p.half;
  out[3][i] = p.bytes[0] | p.bytes[1] << 8 | p.bytes[2] << 16;

  Words words;
  for (int k = 0; k < 7; ++k) words.at[k] = x >> 5 * k;
  out[4][i] = spoil(words, x >> 32);
  out[5][i] = digest(words);
  words = reversed(words);
  out[6][i] = digest(words);

  // Each thread changes its own copy of the kernel's parameter.
  settings.weights[x % 4] += settings.bias;
  out[7][i] = settings.weights[i % 4];
}
