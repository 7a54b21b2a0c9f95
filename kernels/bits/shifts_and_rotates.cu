// PTX clamps a shift's count where C++ masks or guards it, and pairs of shifts become funnel
// shifts. The forms differ only at counts of zero and of the width or more.
#include <stdint.h>

#include "../integer/rows.cuh"

__global__ void shifts_and_rotates(const uint64_t* ws, const unsigned* ns, uint64_t* out) {
  const unsigned i = thread_index();
  const uint64_t& w = ws[i];
  const unsigned& n = ns[i];
  const auto low = [&] { return unsigned(w); };
  const auto high = [&] { return unsigned(w >> 32); };
  Rows<uint64_t> row(out);
  row(low() << (n & 31));
  row(n < 32 ? low() >> n : 0);
  row(int(low()) >> min(n, 31u));
  row(low() << (n & 31) << (high() & 31));
  row(int(low() << 5) >> 9);
  row(low() << (n & 31) | low() >> (-n & 31));
  row(high() >> 7 | high() << 25);
  row(int(low()) >> 7 | low() << 25);
  row(uint16_t(uint16_t(w) << (n & 15) | uint16_t(w) >> (-n & 15)));
  row(__funnelshift_l(low(), high(), n));
  row(__funnelshift_lc(low(), high(), n));
  row(__funnelshift_r(low(), high(), n));
  row(__funnelshift_rc(low(), high(), n));
  row(n + 31 < 64 ? w << (n + 31) : 0);
  row(int64_t(w) >> (n & 63));
  row(w >> (n & 31 | 32));
  row(w >> (n & 63) | w << (-n & 63));
  row(w << 33 | w >> 31);
}
