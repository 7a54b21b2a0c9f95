#include <cmath>
#include <cstdio>

double share_of_hits();

int main() {
  const double estimate = 4 * share_of_hits();
  std::printf("pi is about %.6f\n", estimate);
  return std::fabs(estimate - M_PI) < 0.01 ? 0 : 1;
}
