// Constant memory and each cache hint have load instructions of their own, which must extend narrow
// values alike. A uniform index takes another path to constant memory than a divergent one.
constexpr int kThreads = 64;

struct Entry {
  signed char small;
  unsigned short medium;
  long long large;
};

__constant__ Entry entries[3] = {{-128, 65535, -0x123456789a}, {127, 1, 1ll << 40}, {-1, 32768, 5}};
__constant__ short steps[8] = {-32768, 32767, -1, 255, -256, 7};
__device__ const unsigned char links[8] = {3, 6, 5, 7, 0, 1, 4, 2};

extern "C" __global__ void constant_and_hinted_loads(const signed char* bytes,
                                                     const unsigned short* halves, const int* words,
                                                     int turns, long long out[][kThreads]) {
  const int i = threadIdx.x;
  const Entry& entry = entries[i % 3];
  out[0][i] = entry.large + entry.small * entry.medium;
  out[1][i] = steps[links[links[i % 8]]];

  long long polynomial = 0;
  for (int k = 0; k < turns; ++k) polynomial = polynomial * i + steps[k];
  out[2][i] = polynomial;

  const int4 quad = __ldg(reinterpret_cast<const int4*>(words) + i / 4);
  out[3][i] = 3ll * quad.x - quad.y + (quad.z ^ quad.w);
  out[4][i] = __ldg(bytes + i) * 3 + __ldg(halves + i);
  __stwb(&out[5][i], 1ll * __ldca(bytes + i) - __ldcg(halves + i));
  __stcg(&out[6][i], 1ll * __ldcg(bytes + i) - __ldcs(words + i));
  __stcs(&out[7][i], 1ll * __ldlu(halves + i) - __ldcv(words + i));
  __stwt(&out[8][i], 1ll * __ldcv(bytes + i) * __ldca(words + i));
}
