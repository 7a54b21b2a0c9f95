// Vector loads and stores need their elements in adjacent registers, or packed into one, so a
// swizzle becomes moves and permutes that can mistake an element's place or its sign.
constexpr int kThreads = 32;

// Each thread has a slot, aligned for any vector, in each row.
struct alignas(16) Slot {
  unsigned char bytes[32];
};

template <class Vector>
__device__ Vector& as(Slot& slot) {
  return *reinterpret_cast<Vector*>(&slot);
}

// Swizzles a vector of each length in place. No slot is used as two types.
#define SWIZZLE(name)                                                                           \
  {                                                                                             \
    auto& a = as<decltype(make_##name##1(0))>(rows[0][i]);                                      \
    auto& b = as<decltype(make_##name##2(0, 0))>(rows[1][i]);                                   \
    auto& c = as<decltype(make_##name##3(0, 0, 0))>(rows[2][i]);                                \
    auto& d = as<decltype(make_##name##4(0, 0, 0, 0))>(rows[3][i]);                             \
    const auto one = a;                                                                         \
    const auto two = b;                                                                         \
    const auto three = c;                                                                       \
    const auto four = d;                                                                        \
    a = make_##name##1(four.z);                                                                 \
    b = make_##name##2(two.y, one.x);                                                           \
    c = make_##name##3(three.z, two.x, three.x);                                                \
    d = make_##name##4(four.w, three.y, four.x, four.y);                                        \
    *layouts++ =                                                                                \
        alignof(decltype(two)) | alignof(decltype(three)) << 8 | alignof(decltype(four)) << 16; \
    rows += 4;                                                                                  \
  }

extern "C" __global__ void vector_accesses(Slot rows[][kThreads], unsigned* layouts,
                                           long long out[][kThreads]) {
  const int i = threadIdx.x;
  layouts += i * 12;

  const char4 bytes = as<char4>(rows[0][i]);
  const ushort4 halves = as<ushort4>(rows[1][i]);
  const int4 words = as<int4>(rows[2][i]);
  out[0][i] = bytes.x + bytes.y * 3 - bytes.z * 5 + (bytes.w >> 2);
  out[1][i] = halves.x - halves.y * 3 + (halves.z ^ halves.w >> 3);
  out[2][i] = 3ll * words.x - words.y + (words.z < words.w);
  as<uchar4>(rows[3][i]) = make_uchar4(words.x, halves.y >> 8, bytes.w, bytes.x + 1);
  rows += 4;

  SWIZZLE(char);
  SWIZZLE(uchar);
  SWIZZLE(short);
  SWIZZLE(ushort);
  SWIZZLE(int);
  SWIZZLE(uint);
  SWIZZLE(long);
  SWIZZLE(ulong);
  SWIZZLE(longlong);
  SWIZZLE(ulonglong);
  SWIZZLE(float);
  SWIZZLE(double);
}
