#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

namespace repro {

enum Status { kAgrees = 0, kDisagrees = 1, kCannotRun = 77 };

// How many differing elements or lines of one output are printed.
const size_t kMostShown = 16;

[[noreturn]] inline void stop(Status status, const char* what, const char* why) {
  fflush(stdout);
  fprintf(stderr, "%s: %s: %s\n", status == kCannotRun ? "CANNOT RUN" : "FAULT", what, why);
  _exit(status);
}

inline void require(bool succeeded, const char* what) {
  if (!succeeded) stop(kCannotRun, what, "it failed");
}

[[noreturn]] inline void conclude(bool agrees) {
  puts(agrees ? "OK" : "MISMATCH");
  fflush(stdout);
  _exit(agrees ? kAgrees : kDisagrees);
}

// A float is close enough if it is within any one limit. A negative limit admits nothing.
struct Tolerance {
  double ulp, relative, absolute;

  bool admits(double got, double want, double steps) const {
    if (isnan(got) && isnan(want)) return true;
    if (!isfinite(got) || !isfinite(want)) return false;
    const double error = fabs(got - want);
    return steps <= ulp || error <= absolute || (relative >= 0 && error <= relative * fabs(want));
  }
};

}  // namespace repro
