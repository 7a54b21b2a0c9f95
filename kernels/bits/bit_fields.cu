// Shifts and masks become extracts and inserts, which differ from them where a field is empty,
// signed, or reaches past the top of a register.
#include <stdint.h>

#include "../integer/rows.cuh"

struct Fields {
  int64_t flag : 1;
  uint64_t small : 6;
  int64_t middle : 18;
  int64_t straddling : 14;
  uint64_t top : 25;
};

__device__ Fields unpack(uint64_t word) {
  Fields fields;
  memcpy(&fields, &word, sizeof word);
  return fields;
}

__device__ uint64_t updated(uint64_t word, int by) {
  Fields fields = unpack(word);
  fields.small += fields.flag;
  fields.middle = by;
  fields.straddling -= by >> 20;
  fields.top ^= fields.straddling;
  memcpy(&word, &fields, sizeof word);
  return word;
}

__global__ void bit_fields(const uint64_t* ws, const unsigned* xs, uint64_t* out) {
  const unsigned i = thread_index(), start = i % 32, length = i / 32;
  const uint64_t& w = ws[i];
  const unsigned& x = xs[i];
  const unsigned mask = (1u << length) - 1;
  Rows<uint64_t> row(out);
  row(x >> start & mask);
  row(int(x) >> start & mask);
  row(int(x << start) >> length);
  row((x & ~(mask << start)) | (unsigned(w) & mask) << start);
  row(int(x) >> 28 & 0xff);
  row(((x >> 5 & 0x7ff) ^ 0x400) - 0x400);
  row((x & 0xfff000ff) | (unsigned(w) << 8 & 0x000fff00));
  row(w >> (start + 16) & mask);
  row(int64_t(w << 20) >> 45);
  row(unpack(w).middle + unpack(w).small);
  row(unpack(w).straddling * unpack(w).flag);
  row(updated(w, x));
}
