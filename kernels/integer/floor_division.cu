// Division has no instruction. It is folded for constants and otherwise expanded through a float
// reciprocal, and a quotient and remainder of the same operands share one expansion.
#include <limits.h>

// The quotient, rounded down, in the upper half, and its remainder in the lower.
__device__ unsigned long long floor_divide(int x, int y) {
  if (y == 0 || (x == INT_MIN && y == -1)) return 0;
  int quotient = x / y, remainder = x % y;
  if (remainder != 0 && (remainder < 0) != (y < 0)) quotient -= 1, remainder += y;
  return static_cast<unsigned long long>(quotient) << 32 | unsigned(remainder);
}
