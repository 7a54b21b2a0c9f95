// A chain of casts may be shortened only where no step of it rounds, and a byte or a half word that
// is converted in place must keep its signedness.
#include "../float/rows.cuh"

__global__ void int_to_float_rounding(const long long* in, float* floats, double* doubles,
                                      long long* round_trips) {
  const long long n = in[column()];
  const unsigned long long u = n;
  const int low = int(n);
  // Just past a tie between two floats, and exactly on it once rounded to a double.
  const long long past_tie = (n & ~0xfffffffffLL) | 0x1000000001;
  store_rows(floats, EACH_ROUNDING(__int2float, low), EACH_ROUNDING(__uint2float, unsigned(n)),
             EACH_ROUNDING(__ll2float, n), EACH_ROUNDING(__ull2float, u), float(past_tie),
             float(double(past_tie)), float((signed char)(low >> 8)),
             float((unsigned char)(low >> 16)), float(short(low >> 16)), float(unsigned(n) >> 16),
             -float(low), float(low < 0), float(-(low & 1)));
  store_rows(doubles, EACH_ROUNDING(__ll2double, n), EACH_ROUNDING(__ull2double, u),
             __int2double_rn(low), __uint2double_rn(unsigned(n)), double(float(low)),
             double(low) + double(int(n >> 32)));
  store_rows(round_trips, int(float(low >> 1)), int(float(low >> 7)), int(float(low >> 6)),
             unsigned(float(unsigned(n) >> 7)), (long long)double(n >> 9), int(double(low)),
             float(low) == float(low ^ 1), float(low) > 16777216.0f);
}
