// A call through a second or a virtual base must adjust `this`, and a call from a constructor must
// not reach the derived class. Devirtualisation can lose either.
constexpr int kThreads = 64;

struct Mapper {
  unsigned key, at_birth;
  __device__ explicit Mapper(unsigned key) : key(key) { at_birth = map(3); }
  __device__ virtual unsigned map(unsigned x) const { return x + key; }
  __device__ unsigned unmap(unsigned x) const { return x - key; }
};

struct Counter {
  unsigned total = 1;
  __device__ virtual void count(unsigned x) { total += x; }
};

struct Both : Mapper, Counter {
  __device__ explicit Both(unsigned key) : Mapper(key) {}
  __device__ unsigned map(unsigned x) const override { return x * 5 ^ total; }
  __device__ void count(unsigned x) override { total = total * key - x; }
};

struct Shared : virtual Mapper {
  unsigned factor;
  __device__ Shared(unsigned key, unsigned factor) : Mapper(key), factor(factor) {}
  __device__ unsigned map(unsigned x) const override { return Mapper::map(x * factor) >> 1; }
};

using Method = unsigned (Mapper::*)(unsigned) const;

__device__ __noinline__ unsigned invoke(const Mapper* mapper, Method method, unsigned x) {
  return (mapper->*method)(x);
}

// These reach the overriders without an adjustment.
__device__ __noinline__ unsigned relay(Both* both, const Shared* shared, unsigned x) {
  both->count(shared->map(x));
  return both->total;
}

extern "C" __global__ void virtual_dispatch(const unsigned* xs, const unsigned* ys,
                                            unsigned out[][kThreads]) {
  const unsigned i = threadIdx.x, x = xs[i], y = ys[i];
  Mapper plain(y);
  Counter counter;
  Both both(y + 1);
  Shared shared(y + 2, x);
  Counter* const counters[] = {&counter, &both};
  const Mapper* const mappers[] = {&plain, &both, &shared};

  counters[i % 2]->count(x);
  const Mapper* mapper = mappers[i % 3];
  out[0][i] = counter.total;
  out[1][i] = both.total;
  out[2][i] = mapper->map(x);
  out[3][i] = mapper->at_birth;
  out[4][i] = invoke(mapper, i & 4 ? &Mapper::map : &Mapper::unmap, ~x);
  out[5][i] = relay(&both, &shared, y);
}
