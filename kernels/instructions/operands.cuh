// Edge and random operands, so that the instruction kernels need no input buffers.
#pragma once

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

// In the first half of the steps a warp meets every pair of 32 edge values twice. The rest are random.
constexpr int STEPS = 128;

struct Sample {
  u64 a, b, c;
};

__device__ inline u64 ones(int bits) { return bits < 64 ? (1ull << bits) - 1 : ~0ull; }

// SplitMix64, seeded by the step, the thread and a stream number.
__device__ __noinline__ u64 noise(int step, int stream) {
  u64 x = ((step * 1024ull + threadIdx.x) * 64 + stream + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

__device__ inline int edge_index(int step, int operand, int stream) {
  return (operand == 0 ? threadIdx.x : operand == 1 ? step : noise(step, stream)) % 32;
}

// Sixteen values and their complements.
__device__ __noinline__ u64 integer(int bits, int step, int operand) {
  const u64 top = 1ull << (bits - 1), half = 1ull << bits / 2;
  const u64 edges[16] = {0,    1,        2,   7,       31,      32,      0x7f,        0x80,
                         0xff, half - 1, half, top / 2, top - 2, top - 1, 0x807fff80, 0x5555555555555555};
  const int index = edge_index(step, operand, 0);
  const u64 random = noise(step, 1 + operand), shape = noise(step, 4 + operand);
  const u64 shortened = (random & ones(bits)) >> (shape >> 2) % bits;
  const u64 value = step < STEPS / 2 ? edges[index / 2] : shape & 2 ? random : shortened;
  return ((step < STEPS / 2 ? index : shape) & 1 ? ~value : value) & ones(bits);
}

__device__ inline Sample integers(int bits, int step) {
  return {integer(bits, step, 0), integer(bits, step, 1), integer(bits, step, 2)};
}

// Shift counts and bit positions: mostly up to a little past 64, and sometimes far past.
__device__ inline u32 amount(int step, int stream) {
  const u64 random = noise(step, 8 + stream);
  if (random % 8) return (random >> 8) % (random & 8 ? 34 : 67);
  return random & 8 ? random >> 32 : 254 + (random >> 8) % 36;
}

struct Format {
  int exponent, fraction;
};

#define F16 (Format{5, 10})
#define BF16 (Format{8, 7})
#define F32 (Format{8, 23})
#define F64 (Format{11, 52})

// Sixteen magnitudes with both signs. Random values lie near one, near the ends of the ranges of the
// integer and narrower types, or anywhere; many are short, so that rounding meets ties.
__device__ __noinline__ u64 real(Format f, int step, int operand) {
  const u64 unit = 1ull << f.fraction, bias = ones(f.exponent - 1);
  const u64 one = bias * unit, infinity = ones(f.exponent) * unit, sign = infinity + unit;
  const u64 half_ulp = one - (f.fraction + 1) * unit;
  const u64 edges[16] = {0,            1,              unit - 1,       unit,
                         unit + 1,     half_ulp,       one - unit,     one - 1,
                         one,          one + 1,        one + unit / 2, one + unit + unit / 4,
                         infinity - 1, infinity,       infinity + 1,   infinity + unit / 2 + 5};
  if (step < STEPS / 2) {
    const int index = edge_index(step, operand, 10);
    return edges[index / 2] | index % 2 * sign;
  }
  const int centres[16] = {0, 0, 0, 0, 0, 0, 7, 15, 31, 63, 127, -7, -15, -24, -126, -148};
  const u64 random = noise(step, 11 + operand), shape = noise(step, 14 + operand);
  const u64 near = bias + centres[shape % 16] + (shape >> 4) % 5 - 2;
  const u64 exponent = step % 4 == 0 ? shape >> 32 : step % 8 == 1 && operand != 1 ? (shape >> 32) % 3 : near;
  const u64 low = ones((shape >> 8) % f.fraction);
  const u64 fraction = step % 3 == 0 ? random : step % 3 == 1 ? random & ~low : random | low;
  return (fraction & (unit - 1 | sign)) | (exponent & ones(f.exponent)) * unit;
}

__device__ inline Sample reals(Format f, int step) {
  return {real(f, step, 0), real(f, step, 1), real(f, step, 2)};
}

// Two 16-bit floats in each operand.
__device__ inline Sample pairs(Format f, int step) {
  const Sample low = reals(f, step), high = reals(f, STEPS - 1 - step);
  return {low.a | high.b << 16, low.b | high.a << 16, low.c | high.c << 16};
}

// Where an instruction passes a NaN on, the ISA leaves its sign and payload open, and whether a
// signalling NaN becomes quiet. Such forms get quiet operands, and their NaN results are made alike.
__device__ __noinline__ u64 quiet(Format f, u64 x) {
  const bool is_nan = (x & ones(f.exponent + f.fraction)) > ones(f.exponent) << f.fraction;
  return x | u64{is_nan} << (f.fraction - 1);
}

__device__ __noinline__ u64 any_nan(Format f, u64 x) {
  const u64 nan = ones(f.exponent + 1) << (f.fraction - 1);
  return (x & nan) == nan ? nan : x;
}
