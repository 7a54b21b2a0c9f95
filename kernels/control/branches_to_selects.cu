// Short branches become selects and predicated code, and a test that an earlier one seems to settle
// is skipped. Side effects must stay on their own side.
#include "../integer/rows.cuh"

__device__ unsigned ladder(int x, int y, unsigned z) {
  if (x < y) return z & 1 ? z + x : z - y;
  if (x == y) return z * 3;
  return unsigned(x) < unsigned(y) ? z ^ x : z >> 1;
}

__device__ unsigned correlated(int x, int y, unsigned z) {
  if (x > 7) z += 5, x -= 8;
  if (y < x) z *= 3;
  if (x > 2) z ^= 0x55;
  if (x <= 2 && y >= 0) z -= y;
  return z;
}

__device__ unsigned short_circuit(int x, int y, int z) {
  unsigned tried = 0;
  const auto note = [&](unsigned bit, bool outcome) { return tried |= bit, outcome; };
  const bool holds = (note(2, x < y) && note(4, y <= z)) || (note(8, x > z) && !note(16, y & 1));
  return tried + holds;
}

__device__ unsigned sort_three(int x, int y, int z) {
  const auto order = [](int& a, int& b) {
    const int old = a;
    if (a >> 1 > b >> 1) a = b, b = old;
  };
  order(x, y), order(y, z), order(x, y);
  return x + 3u * y + 9u * z;
}

__global__ void branches_to_selects(const int* xs, const int* ys, const int* zs, int* out) {
  const unsigned i = thread_index();
  const int &x = xs[i], &y = ys[i], &z = zs[i];
  Rows<int> row(out);
  row(ladder(x, y, z));
  row(correlated(x, y, z));
  row(short_circuit(x, y, z));
  row(sort_three(x, y, z));
  row((x < 0 ? y : z) > (y < 0 ? z : x) ? -1 : 1);
  row(x == 10 ? unsigned(x) + y : unsigned(y) - 10);
  row((x & 2 ? ys : zs)[i ^ 1]);
  const int* maybe = x < z ? &y : nullptr;
  row(maybe && *maybe > 0 ? z % *maybe : x);
}
