namespace repro {

// An element type: its kind is 'u', 'i' or 'f'.
struct Type {
  char kind;
  int size, fraction_bits;

  uint64_t sign() const { return 1ull << (8 * size - 1); }

  uint64_t read(const void* array, size_t index) const {
    uint64_t bits = 0;
    memcpy(&bits, static_cast<const char*>(array) + index * size, size);
    return bits;
  }

  double to_double(uint64_t bits) const {
    const uint64_t one = 1ull << fraction_bits, fraction = bits & (one - 1);
    const int top = int((sign() - 1) >> fraction_bits);
    const int exponent = int((bits & ~sign()) >> fraction_bits);
    const int scale = (exponent ? exponent : 1) - top / 2 - fraction_bits;
    double magnitude = ldexp(double(exponent ? one + fraction : fraction), scale);
    if (exponent == top) magnitude = fraction ? NAN : INFINITY;
    return bits & sign() ? -magnitude : magnitude;
  }

  double steps_between(uint64_t a, uint64_t b) const {
    const uint64_t x = a & ~sign(), y = b & ~sign();
    return double((a ^ b) & sign() ? x + y : x > y ? x - y : y - x);
  }

  void print(const char* label, uint64_t bits) const {
    if (kind == 'f') printf("%s %.*g", label, size == 8 ? 17 : 9, to_double(bits));
    if (kind == 'i') printf("%s %lld", label, (long long)((bits ^ sign()) - sign()));
    if (kind == 'u') printf("%s %llu", label, (unsigned long long)bits);
    printf(" (0x%0*llx)", 2 * size, (unsigned long long)bits);
  }
};

inline bool compare_arrays(const char* name, Type type, size_t count, const void* actual,
                           const void* expected, Tolerance tolerance) {
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t got = type.read(actual, i), want = type.read(expected, i);
    if (got == want) continue;
    if (type.kind == 'f' && tolerance.admits(type.to_double(got), type.to_double(want),
                                             type.steps_between(got, want))) {
      continue;
    }
    if (++wrong > kMostShown) continue;
    printf("%s[%zu]:", name, i);
    type.print(" expected", want);
    type.print(", actual", got);
    printf("\n");
  }
  printf("%s: %zu of %zu elements differ\n", name, wrong, count);
  return wrong == 0;
}

}  // namespace repro
